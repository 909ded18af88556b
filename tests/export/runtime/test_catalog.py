from warcsieve.export.runtime.catalog import RuntimeCatalog
from warcsieve.export.runtime.scripts import js_literal


def largest_data_file(pages):
    catalog = RuntimeCatalog()
    for number in range(pages):
        url = f"http://example.com/{number:06}/data.json?v=1"
        catalog.add(url, {"url": url, "file": f"example.com/{number:06}/d.json"}, near_matches=True)
    return max(len(js_literal(value)) for _, value in catalog.data())


def test_what_a_request_loads_does_not_grow_with_the_site():
    assert largest_data_file(16_000) < 2 * largest_data_file(250)
