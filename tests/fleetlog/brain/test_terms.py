from fleetlog.brain.code import terms_in_code


def test_a_term_is_found_as_a_word_of_an_identifier_or_path_in_any_case(repo):
    repo.commit("Start", {"auth/tokens.py": "records = PyJWT(redis_url)", "requirements.txt": "httpx==1"})
    repo.write({"not_yet_added.py": "a.*b = kafka(größe)"})
    present = {"jwt", "Redis", "auth/tokens.py", "httpx", "Kafka", "a.*b", "größe"}
    assert terms_in_code(repo.root, [*present, "RDS", "r.cords", "-v", " "]) == present


def test_prose_and_deleted_files_are_not_code(repo):
    repo.commit("Start", {"README.md": "Redis", "docs/adr/1.txt": "Redis", "redis.py": "import redis"})
    repo.write({"redis.py": None})
    assert terms_in_code(repo.root, ["Redis", "redis.py", "README.md"]) == {"README.md"}
