"""Reads pull requests and issues, with their comments, from GitHub's REST API."""

import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from email.message import Message
from http.client import HTTPException
from itertools import islice
from typing import Any, Literal
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from fleetlog.brain.material import Material, Passage, Reading, Status
from fleetlog.brain.prose import without_comments
from fleetlog.connection import Json
from fleetlog.errors import FleetlogError
from fleetlog.formats.text import count

PAGE_ITEMS = 100
TIMEOUT_SECONDS = 20
WAIT_SECONDS_MAX = 60
ATTEMPTS = 3
ERROR_BYTES_MAX = 4096
# GitHub lists pull requests among the issues, and some repositories have hardly anything else.
ROWS_PER_ISSUE_MAX = 10
INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
TOKEN_ADVICE = "set GH_TOKEN or GITHUB_TOKEN"

ThreadKind = Literal["pull_request", "issue"]


class GitHubError(FleetlogError):
    """GitHub gave no answer. The rest of the brain is built all the same."""


class _Renames(HTTPRedirectHandler):
    """A renamed repository answers with a redirect. The token follows it, but never to another host."""

    def redirect_request(self, req: Request, *details: Any, **named: Any) -> Request | None:
        moved = super().redirect_request(req, *details, **named)
        token = req.get_header("Authorization")
        if moved and token and urlsplit(moved.full_url)[:2] == urlsplit(req.full_url)[:2]:
            moved.add_unredirected_header("Authorization", token)
        return moved


class GitHub:
    def __init__(self, api_url: str, repository: str, tell: Callable[[str], None]) -> None:
        self.url = f"{api_url.rstrip('/')}/repos/{quote(repository)}"
        self.tell = tell
        self.token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()

    def items(self, path: str, **query: str) -> Iterator[Json]:
        """Every item of a list. A page is fetched only when the one before is used up."""
        url: str | None = f"{self.url}/{path}?{urlencode(query | {'per_page': str(PAGE_ITEMS)})}"
        while url:
            page, headers = self._get(url)
            yield from page
            following = re.search(r'<([^>]+)>;\s*rel="next"', headers.get("Link", ""))
            url = following[1] if following else None

    def _get(self, url: str) -> tuple[list[Json], Message]:
        if urlsplit(url)[:2] != urlsplit(self.url)[:2]:
            raise GitHubError("GitHub's next page is at another address")
        if not (self.token.isascii() and self.token.isprintable()):
            raise GitHubError("the token in GH_TOKEN or GITHUB_TOKEN holds characters that no token has")
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        request = Request(url, headers=headers | {"User-Agent": "fleetlog"})
        if self.token:
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        attempt = 1
        while True:
            try:
                with build_opener(_Renames).open(request, timeout=TIMEOUT_SECONDS) as response:
                    page = json.load(response)
                    if not isinstance(page, list):
                        raise ValueError("not a list")
                    return page, response.headers
            except HTTPError as error:
                with error:
                    pause = _pause_seconds(error)
                if pause is None or pause > WAIT_SECONDS_MAX or attempt == ATTEMPTS:
                    raise GitHubError(self._explain(error.code, pause)) from None
                self.tell(f"GitHub answered HTTP {error.code}; waiting {pause:.0f} s")
                time.sleep(pause)
            except (OSError, HTTPException, ValueError) as error:
                raise GitHubError(f"GitHub could not be read at {self.url} ({error})") from error
            attempt += 1

    def _explain(self, status: int, pause_seconds: float | None) -> str:
        if status == 401:
            return "GitHub refused the token in GH_TOKEN or GITHUB_TOKEN"
        if status in (403, 429) and pause_seconds is not None:
            advice = "refresh after that" + ("" if self.token else f", or {TOKEN_ADVICE}")
            return (
                f"GitHub's rate limit lifts in {count(max(round(pause_seconds / 60), 1), 'minute')}; {advice}"
            )
        if status in (403, 404):
            return (
                f"GitHub does not show this repository (HTTP {status}); {TOKEN_ADVICE} to one that reads it"
            )
        return f"GitHub answered HTTP {status}"


def github_of(remote: str | None, tell: Callable[[str], None]) -> GitHub | None:
    """The API for a remote such as `github.com/owner/name`. Other hosts need FLEETLOG_GITHUB_URL."""
    host, _, repository = (remote or "").partition("/")
    on_github = host in ("github.com", "ssh.github.com")
    api_url = os.environ.get("FLEETLOG_GITHUB_URL") or ("https://api.github.com" if on_github else "")
    if api_url and not api_url.startswith(("https://", "http://")):
        raise FleetlogError("FLEETLOG_GITHUB_URL must be an address such as https://git.example.com/api/v3.")
    return GitHub(api_url, repository, tell) if api_url and host and repository.count("/") == 1 else None


def read_threads(
    github: GitHub | None, kind: ThreadKind, limit: int | None, known: Mapping[str, str]
) -> Reading:
    """The most recently active threads. A half-read thread is left out, so that a later run reads it."""
    reading = Reading()
    path, plural = ("pulls", "pull requests") if kind == "pull_request" else ("issues", "issues")
    if not github:
        return Reading(left_out=[f"{plural}: the remote `origin` is not on GitHub"])
    try:
        rows = github.items(path, state="all", sort="updated", direction="desc")
        threads, more = _newest(rows, limit)
        if more:
            option = plural.replace(" ", "-")
            reading.left_out.append(f"{plural} past the newest {len(threads):,}; `--{option} all` reads them")
        threads = [thread for thread in threads if known.get(str(thread["number"])) != thread["updated_at"]]
        feeds = [_Comments(github, feed, threads) for feed in dict.fromkeys(("issues", path))]
        for thread in threads:
            comments = [comment for feed in feeds for comment in feed.of(thread)]
            reading.documents.append(_document(kind, thread, comments))
    except GitHubError as error:
        reading.left_out.append(f"{'some ' if reading.documents else ''}{plural}: {error}")
    return reading


def _newest(rows: Iterator[Json], limit: int | None) -> tuple[list[Json], bool]:
    threads: dict[int, Json] = {}  # By number, since a thread may move to the next page while we read.
    for index, row in enumerate(rows):
        is_wanted = "pull_request" not in row
        if limit is not None and ((is_wanted and len(threads) == limit) or index == _rows_max(limit)):
            return list(threads.values()), True
        if is_wanted:
            threads.setdefault(row["number"], row)
    return list(threads.values()), False


def _rows_max(limit: int) -> int:
    return max(limit, PAGE_ITEMS) * ROWS_PER_ISSUE_MAX


class _Comments:
    """One request brings a hundred of the repository's newest comments, where asking each thread would use
    up the 60 requests an hour that GitHub allows without a token. Only older threads are asked one by one.
    """

    def __init__(self, github: GitHub, feed: str, threads: list[Json]) -> None:
        self.github, self.feed = github, feed
        self.by_number: dict[int, list[Json]] = defaultdict(list)
        self.complete_after = ""
        if not threads:
            return
        oldest = min(thread["created_at"] for thread in threads)
        newest_first = github.items(f"{feed}/comments", sort="created", direction="desc", since=oldest)
        comments_max = PAGE_ITEMS * (len(threads) // 20 + 1)
        comments = list(islice(newest_first, comments_max))
        if len(comments) == comments_max:
            self.complete_after = comments[-1]["created_at"]
        for comment in comments:
            address = comment.get("issue_url") or comment["pull_request_url"]
            self.by_number[int(address.rpartition("/")[2])].append(comment)

    def of(self, thread: Json) -> list[Json]:
        swept = self.by_number[thread["number"]]
        if thread["created_at"] > self.complete_after or thread.get("comments") == len(swept):
            return swept
        return list(self.github.items(f"{self.feed}/{thread['number']}/comments"))


def _document(kind: ThreadKind, thread: Json, comments: list[Json]) -> Material:
    title = f"{thread['title']} (#{thread['number']})"
    merged = bool(thread.get("merged_at"))

    def passage(part: str, post: Json, text: str, *, accepted: bool = False) -> Passage:
        return Passage(
            part,
            without_comments(text.replace("\r\n", "\n")).strip(),
            title,
            (post.get("user") or {}).get("login"),
            datetime.fromisoformat(post.get("merged_at") or post["created_at"]).astimezone(UTC),
            trusted=accepted or post.get("author_association") in INSIDERS,
        )

    description = f"{thread['title']}\n\n{thread.get('body') or ''}"
    replies = {
        f"{'review' if 'pull_request_url' in comment else 'comment'}-{comment['id']}": comment
        for comment in sorted(comments, key=lambda comment: (comment["created_at"], comment["id"]))
        if (comment.get("user") or {}).get("type") != "Bot"
    }
    passages = (
        passage("description", thread, description, accepted=merged),
        *(passage(part, comment, comment.get("body") or "") for part, comment in replies.items()),
    )
    status: Status = "current"
    if kind == "pull_request" and not merged:
        status = "proposed" if thread["state"] == "open" else "rejected"
    return Material(kind, str(thread["number"]), thread["html_url"], thread["updated_at"], passages, status)


def _pause_seconds(error: HTTPError) -> float | None:
    """How long GitHub asks us to wait, or None if waiting would not help."""
    retry_after, reset = error.headers.get("Retry-After", ""), error.headers.get("X-RateLimit-Reset", "")
    if retry_after.isdecimal():
        return int(retry_after)
    if error.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    if error.code == 429 or (error.code == 403 and _tells_of_a_limit(error)):
        return WAIT_SECONDS_MAX
    return 1 if error.code >= 500 else None


def _tells_of_a_limit(error: HTTPError) -> bool:
    """A secondary limit may show only in the message, under the status that also means "not allowed"."""
    try:
        return bool(re.search(rb"(?i)rate.?limit|abuse.detection", error.read(ERROR_BYTES_MAX)))
    except (OSError, HTTPException):
        return False
