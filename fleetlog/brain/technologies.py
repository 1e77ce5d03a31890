"""Names that are known to be tools or standards. A capital letter alone does not tell `Redis` from `User`."""

import re

# Names that are also everyday words (Go, Express, Spring, Make) are left out, or count only with a capital.
ANY_CASE = """
postgres postgresql mysql mariadb sqlite duckdb mongo mongodb documentdb dynamodb cassandra cockroachdb redis
valkey memcached elasticache elasticsearch opensearch solr meilisearch clickhouse bigquery redshift neo4j rds
kafka rabbitmq nats sqs sns kinesis pubsub zeromq mqtt sidekiq resque rq pgvector faiss qdrant pinecone etcd
aws gcp azure heroku vercel netlify cloudflare cloudfront fastly cloudwatch fargate ec2 ecs eks gke ecr s3 gcs
alb elb nlb docker podman kubernetes k8s terraform opentofu pulumi cloudformation ansible nginx haproxy
systemd ubuntu debian jenkins circleci buildkite gitlab argocd prometheus grafana datadog opentelemetry statsd
jwt oauth oauth2 oidc saml ldap keycloak auth0 okta tls mtls bcrypt argon2 argon2id scrypt pbkdf2 paseto
grpc graphql protobuf websocket websockets sse openapi avro msgpack toml uuid uuids uuidv7 ulid ulids utc
typescript javascript coffeescript golang kotlin deno nodejs node.js wasm webassembly esm commonjs
django fastapi starlette sqlalchemy alembic pydantic msgspec httpx aiohttp asyncio gunicorn uvicorn pytest
unittest mypy pyright ruff flake8 pylint uv pipenv tox numpy polars pytorch tensorflow onnx structlog traefik
vue svelte next.js nuxt jquery htmx redux zustand tailwind sass webpack vite esbuild rollup eslint npm pnpm
jest vitest cypress playwright selenium puppeteer prisma zod axios rspec minitest tokio gradle maven bazel
twilio sendgrid mailgun paypal braintree adyen firebase supabase monorepo microservices
"""
WITH_A_CAPITAL = """
Celery Flask Rails React Angular Python Ruby Rust Java Poetry Yarn Babel Prettier Biome Helm Puppet Concourse
Travis Sentry Stripe Lambda Aurora Snowflake Airflow Temporal Vault Consul Envoy Caddy Alpine Parquet REST
"""
NAMES = frozenset(ANY_CASE.split()) | frozenset(WITH_A_CAPITAL.split())
# Code often knows a product by another name than its authors do.
SAME_THING = (
    ("postgresql", "postgres", "psycopg", "asyncpg", "npgsql", "pgx"),
    ("mongodb", "mongo", "mongoose", "mongoid", "pymongo"),
    ("redis", "ioredis", "aioredis", "jedis"),
    ("rabbitmq", "amqp", "amqplib"),
    ("kafka", "kafkajs", "aiokafka", "rdkafka"),
    ("kubernetes", "k8s"),
    ("docker", "dockerfile"),
    ("jwt", "pyjwt", "jsonwebtoken"),
    ("tailwind", "tailwindcss"),
    ("opentelemetry", "otel"),
    ("next.js", "nextjs", '"next"', "next/"),
    ("github actions", ".github/workflows"),
)
OTHER_NAMES = {name: names for names in SAME_THING for name in names[:2]}
# A project can go on using one of these with no package of that name.
SERVICES = """
postgresql postgres mysql sqlite mongodb mongo redis memcached elasticsearch opensearch kafka rabbitmq docker
kubernetes jwt oauth oauth2 oidc saml uuid npm yarn pnpm uv poetry pip terraform websocket websockets
"""
# A decision names these in passing, and they stay when it is undone.
BACKGROUND = """
python ruby java javascript typescript golang rust kotlin php node nodejs node.js rails django react docker
npm aws gcp azure gitlab linux ubuntu debian windows macos rest utc tls uuid uuids toml esm monorepo
microservices package.json pyproject.toml requirements.txt tsconfig.json docker-compose docker-compose.yml
"""
# These are in any repository, whatever was decided. Some are also the names of packages.
EVERYDAY = """
admin adr adrs api apis app application architecture assert async auth backend base browser buffer build cache
cd ci class cli client cloud code color command common component components config configuration console
content context cookie core coverage css csv data database date db debug decision decisions default
dependencies deploy description design dev development docs domain edition email end engine env environment
error errors event events false feature file files form format forms framework frontend git github global
history html http https id ids image index install integration jobs js json language library license link lint
list local log logger logging mail main management markdown master message model models module name new nil
none not null open option options package packages parser path plugin process production project public query
queue record records release request router run runtime schema script sdk search security server service
services session settings shared source sql standard start state static storage store stream string style
system task tasks template test testing tests text time token tool tools true type types ui unit url urls user
util utils validation version view web worker workspace xml yaml
"""
EVERYDAY_WORDS = frozenset(EVERYDAY.split())


def spellings(term: str) -> tuple[str, ...]:
    """How code may write the term, in lower case."""
    name = term.strip().lower()
    if name in OTHER_NAMES:
        return OTHER_NAMES[name]
    if re.fullmatch(r"[a-z]+\.js", name) and not term.islower():  # Vue.js, but not index.js.
        return name.removesuffix(".js"), name.replace(".", "")
    return (name, name.replace("-", "_")) if re.fullmatch(r"\w+(?:-\w+)+", name) else (name,)


def is_service(name: str) -> bool:
    return name.lower() in SERVICES.split()


def is_background(name: str) -> bool:
    return name.lower() in BACKGROUND.split()


def is_everyday(word: str) -> bool:
    return word.lower() in EVERYDAY_WORDS


def is_technology(word: str) -> bool:
    return bool({word, word.lower(), word.removesuffix(".js")} & NAMES) or word.lower() == "github actions"


def names_a_technology(text: str) -> bool:
    words = re.findall(r"\w+(?:\.js)?", text)
    return "GitHub Actions" in text or any(map(is_technology, words))
