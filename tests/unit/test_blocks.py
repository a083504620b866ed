import gzip
import random

import pytest

from claimwatch.metrics.blocks import Page
from claimwatch.metrics.catalogue import TOTALS

CLAIMS, VOLUMES = TOTALS[0], TOTALS[2]


def line(key, value):
    return f"{key} {value}\n".encode()


def full_page(entries):
    page = Page([CLAIMS])
    for key in range(entries):
        page.put(CLAIMS, key, line(key, 0))
    return page


@pytest.mark.parametrize("seed", range(5))
def test_a_scrape_holds_the_latest_lines_whatever_came_before(seed):
    chance = random.Random(seed)
    page, latest = Page([CLAIMS, VOLUMES]), {CLAIMS: {}, VOLUMES: {}}
    for turn in range(40):
        removals = chance.random()
        for _ in range(chance.choice([0, 1, 30, 2000])):
            metric, key = chance.choice([CLAIMS, VOLUMES]), chance.randrange(2000)
            latest[metric][key] = b"" if chance.random() < removals else line(key, turn)
            page.put(metric, key, latest[metric][key])
        text = gzip.decompress(b"".join(page.gzip(b"")))
        assert text == b"".join(page.text())
        families = text.removeprefix(CLAIMS.header).split(VOLUMES.header)
        for family, lines in zip(families, latest.values(), strict=True):
            assert sorted(family.splitlines(keepends=True)) == sorted(filter(None, lines.values()))


def test_scattered_lines_that_keep_changing_gather_in_few_blocks():
    page, touched = full_page(3200), []
    for value in (1, 2):
        page.gzip(b"")
        for key in range(0, 3200, 100):
            page.put(CLAIMS, key, line(key, value))
        touched.append(page.uncompressed_blocks)
    assert touched[0] >= 32
    assert touched[1] <= 2


def test_a_scrape_joins_again_only_what_has_changed():
    page = full_page(3200)
    before = page.gzip(b"")[2:-2]
    page.put(CLAIMS, 0, b"")
    after = page.gzip(b"")[2:-2]
    assert [old is new for old, new in zip(before, after, strict=True)] == [False] + [True] * 6
