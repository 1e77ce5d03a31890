import time
from types import SimpleNamespace

import pytest

from fleetlog.brain.github import github_of, read_threads


def read(kind, limit=200, known=None):
    return read_threads(github_of("git.example.test/acme/shop", print), kind, limit, known or {})


def texts(document):
    return [passage.text for passage in document.passages]


def test_only_a_github_remote_is_asked_for_unprompted():
    assert github_of("github.com/acme/shop", print).url == "https://api.github.com/repos/acme/shop"
    assert github_of("gitlab.com/acme/shop", print) is None
    assert github_of(None, print) is None


def test_a_pull_request_comes_with_its_comments_and_reviews_in_order(github):
    number = github.open("pull", "Add a cart", "<!-- Describe it -->\r\nFor buyers.", state="merged")
    github.comment(number, "On this line", review=True)
    github.comment(number, "Coverage fell", by="coverage[bot]")
    github.comment(number, "From a deleted account", by=None, role="NONE")
    github.open("issues", "Not a pull request")
    [document] = read("pull_request").documents
    assert texts(document) == ["Add a cart\n\n\nFor buyers.", "On this line", "From a deleted account"]
    assert [passage.trusted for passage in document.passages] == [True, True, False]


def test_pages_are_followed_to_the_limit_and_the_rest_is_said(github):
    for index in range(250):
        github.comment(github.open("issues", f"Issue {index}"), f"Comment {index}")
        github.open("pull", f"Pull {index}")
    reading = read("issue")
    assert [texts(document) for document in reading.documents] == [
        [f"Issue {index}", f"Comment {index}"] for index in range(249, 49, -1)
    ]
    assert reading.left_out == ["issues past the newest 200; `--issues all` reads them"]
    assert len(github.requests) < 10, "the 60 requests an hour without a token must be enough"
    everything = read("issue", None)
    assert (len(everything.documents), everything.left_out) == (250, [])


def test_an_old_thread_that_wakes_up_gets_all_of_its_comments(github):
    old = github.open("issues", "Old")
    for index in range(130):
        github.comment(old, f"Comment {index}")
    assert texts(read("issue").documents[0])[1:] == [f"Comment {index}" for index in range(130)]


def test_threads_that_have_not_changed_are_not_read_again(github):
    first, _ = github.open("issues", "First"), github.open("issues", "Second")
    known = {document.name: document.stamp for document in read("issue").documents}
    github.comment(first, "News")
    assert [texts(document) for document in read("issue", known=known).documents] == [["First", "News"]]


def test_a_short_wait_is_waited_out(github):
    github.open("issues", "First")
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) - 5}
    github.faults = [(429, {"retry-after": 0}, {}), (403, spent, {})]
    assert len(read("issue").documents) == 1


def test_at_the_rate_limit_whole_threads_are_kept_and_the_way_out_is_said(github):
    old, new = github.open("issues", "Old"), github.open("issues", "New")
    github.comment(old, "Buried")
    busy = github.open("pull", "Busy")
    for _ in range(100):
        github.comment(busy, "Noise")
    github.finish(new, "closed")
    github.requests_left = 2
    reading = read("issue")
    assert [texts(document) for document in reading.documents] == [["New"]]
    assert reading.left_out == [
        "some issues: GitHub's rate limit lifts in 30 minutes; "
        "refresh after that, or set GH_TOKEN or GITHUB_TOKEN"
    ]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([(401, {}, {"message": "Bad credentials"})], "refused the token"),
        ([(404, {}, {"message": "Not Found"})], "does not show this repository"),
        ([(502, {"retry-after": 0}, b"")] * 3, "HTTP 502"),
        ([(200, {}, b"<html>Sign in to the hotel's network")], "could not be read"),
    ],
)
def test_a_failure_is_reported_and_not_raised(github, faults, message):
    github.faults = faults
    [note] = read("issue").left_out
    assert message in note


def test_the_token_goes_to_github_and_nowhere_else(github, model, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "ours")
    github.faults = [(200, {"link": f'<{model.url}/next>; rel="next"'}, [])]
    assert "another address" in read("issue").left_out[0]
    github.faults = [(301, {"location": f"{model.url}/moved"}, {})]
    read("issue")
    assert [request["headers"]["Authorization"] for request in github.requests] == ["Bearer ours"] * 2
    assert [request["headers"]["Authorization"] for request in model.requests] == [None]


def test_a_renamed_repository_is_followed_with_the_token(github, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "ours")
    github.open("issues", "First")
    github.faults = [(301, {"location": f"{github.url}/repos/acme/shop/issues?state=all"}, {})]
    assert len(read("issue").documents) == 1
    assert {request["headers"]["Authorization"] for request in github.requests} == {"Bearer ours"}


def test_a_secondary_limit_with_no_header_is_waited_for_and_then_named(github, monkeypatch):
    waits = []
    monkeypatch.setattr("fleetlog.brain.github.time", SimpleNamespace(sleep=waits.append))
    limited = (403, {"x-ratelimit-remaining": 4000}, {"message": "You have exceeded a secondary rate limit."})
    github.open("issues", "First")
    github.faults = [limited]
    assert len(read("issue").documents) == 1 and waits == [60]
    github.faults = [limited] * 3
    assert "rate limit lifts in 1 minute;" in read("issue").left_out[0]
    github.faults = [(403, {}, {"message": "Resource not accessible by integration"})]
    assert "does not show this repository" in read("issue").left_out[0]
