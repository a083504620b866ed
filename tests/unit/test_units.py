import pytest

from claimwatch.model.units import format_bytes, format_duration, parse_duration, parse_quantity


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("10Gi", 10 * 2**30),
        ("1.5Gi", 3 * 2**29),
        (".5Ki", 512),
        ("+5.", 5),
        ("500M", 500_000_000),
        ("1k", 1000),
        ("1e9", 10**9),
        ("12E+2", 1200),
        ("1E", 10**18),
        ("1Ei", 2**60),
        ("1288490188800m", 1288490189),
        ("1n", 1),
        (1073741824, 2**30),
        (1e21, 2**63 - 1),
    ],
)
def test_quantities(text, size):
    assert parse_quantity(text) == size


@pytest.mark.parametrize("text", ["", "10GB", "10gi", "1K", "-1Gi", "1e999999", "Gi", "1,5Gi"])
def test_not_quantities(text):
    with pytest.raises(ValueError, match="is not a quantity"):
        parse_quantity(text)


@pytest.mark.parametrize(("text", "seconds"), [("0", 0), ("1h30m", 5400), ("2w", 1209600), ("500ms", 0.5)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "30", "1.5h", "30m1h", "-1d", "1 d"])
def test_not_durations(text):
    with pytest.raises(ValueError, match="is not a duration"):
        parse_duration(text)


def test_formats():
    assert list(map(format_bytes, (0, 1023, 1536, 2**40))) == ["0 B", "1023 B", "1.5 KiB", "1 TiB"]
    assert list(map(format_duration, (-5, 59, 5400, 90000, 40 * 86400 + 7200))) == [
        "0s",
        "59s",
        "1h30m",
        "1d1h",
        "40d",
    ]
