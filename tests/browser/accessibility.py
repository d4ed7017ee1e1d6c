from axe_playwright_python.sync_playwright import Axe

WCAG_22_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]


def assert_accessible(page):
    """axe finds no WCAG 2.2 AA violation on the page as it stands, in light or in dark."""
    found = []
    # Only contrast depends on the theme.
    for scheme, rules in (("dark", ["color-contrast", "link-in-text-block"]), ("light", None)):
        page.emulate_media(color_scheme=scheme)
        only = {"type": "rule" if rules else "tag", "values": rules or WCAG_22_AA}
        results = Axe().run(page, options={"runOnly": only, "resultTypes": ["violations"]})
        found += [
            f"{scheme}: {violation['id']}: {node['html'][:200]}: {node['failureSummary']}"
            for violation in results.response["violations"]
            for node in violation["nodes"]
        ]
    assert not found, f"{page.url}\n" + "\n".join(found)
