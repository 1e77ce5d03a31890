"""A slow or broken network between the page and its gateway."""

from contextlib import contextmanager, suppress

from playwright.sync_api import Error

from tests.harness import eventually


@contextmanager
def delayed(page, operation):
    """Calls of this operation reach the gateway only after the block. It gives a way to wait for one."""
    held, is_over = [], False
    page.route(f"**/api/{operation}", lambda route: route.fallback() if is_over else held.append(route))
    # Playwright hands over a request only while it is being called.
    yield lambda: eventually(lambda: page.evaluate("true") and held)
    is_over = True
    for route in held:
        with suppress(Error):  # The page may have given up on it.
            route.fallback()


def lose_next_reply(page, operation):
    """The gateway carries the call out, and the page never hears."""

    def lose(route):
        route.fetch()
        route.abort()

    page.route(f"**/api/{operation}", lose, times=1)


@contextmanager
def cut_off(page):
    page.route("**/api/*", lambda route: route.abort())
    yield
    page.unroute("**/api/*")
