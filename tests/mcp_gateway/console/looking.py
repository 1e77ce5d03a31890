"""Finding things on a page as a person would: by their role and their name."""


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


def link(where, name):
    return where.get_by_role("link", name=name, exact=True)


def region(where, name):
    return where.get_by_role("region", name=name, exact=True)


def field(where, label):
    return where.get_by_label(label, exact=True)


def row_titles(page):
    return page.locator("main a[data-row]")


def notice(page):
    return page.locator(".notice")


def sign_in(page, token):
    field(page, "Token").fill(token)
    button(page, "Sign in").click()
