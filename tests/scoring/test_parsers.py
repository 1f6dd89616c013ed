"""Whatever a file holds, the readers give a result or an InputError. `make fuzz` goes on longer."""

import contextlib
import csv
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from surgboard import Bench, InputError
from surgboard.files.names import frame_number
from surgboard.files.sheets import read_sheets
from surgboard.methods.row_names import overridden, parse_override

reusing_the_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
SPLINTERS = [
    *',;\t"\n\r{}[]:.-0 =é\0\\/',
    "1e999",
    "null",
    "-1",
    "99999999999999999999",
    "[]",
    "{}",
    "nan",
    '"x"',
    "true",
]
edits = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 8), st.sampled_from(["", *SPLINTERS])),
    min_size=1,
    max_size=3,
)
FRAMES = range(0, 150, 25)
SAMPLES = {
    "p.csv": "video,frame,Idle,Cut,Sew\n" + "".join(f"é_b c,{at},0.5,0.25,1\n" for at in FRAMES),
    "é_b c-phase.txt": "".join(f"{at}\t1\n" for at in FRAMES),
    "b.csv": "video,frame,x1,y1,x2,y2,instrument,score\né_b c,0,100,120,150,180,Hook,0.5\n",
    "p.json": json.dumps({f"é_b c/{at}.jpg": {"prob_phases": [1, 0, 0.5]} for at in FRAMES}),
    "b.json": json.dumps(
        {"é_b c/0.jpg": {"bboxes": [{"bbox": [0.1, 0.3, 0.2, 0.4], "prob_tools": [1, 0.5]}]}}
    ),
    "c.json": json.dumps(
        [{"image_id": 6, "category_id": 1, "bbox": [100, 120, 50, 60], "score": 0.5}]
    ),
}


def damaged(text, edits):
    for share, length, splinter in edits:
        at = int(share * len(text))
        text = text[:at] + splinter + text[at + length :]
    return text


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_prediction_file_never_crashes(lab, name):
    bench = Bench(lab.root)
    assert len(bench.score(lab.write(name, SAMPLES[name]), "lab"))

    @given(edits)
    def check(edits):
        with contextlib.suppress(InputError):
            assert (
                bench.score(lab.write(name, damaged(SAMPLES[name], edits)), "lab")
                .value.between(0, 1)
                .all()
            )

    check()


@pytest.mark.parametrize("name", ["labels.csv", "boxes.json", "bench.toml"])
def test_a_damaged_dataset_never_crashes(lab, name):
    clean = (lab.root / name).read_text()
    catalogue = Bench(lab.root).workspace.catalogue

    @given(edits)
    def check(edits):
        lab.write(name, damaged(clean, edits))
        with contextlib.suppress(InputError):
            bench = Bench(lab.root)
            bench.workspace.catalogue = catalogue
            dataset = bench.dataset("lab")
            assert dataset.fingerprint(dataset.task_names)

    check()


cells = st.text(
    st.characters(codec="utf-8", exclude_categories=["Cc", "Zl", "Zp"]), max_size=6
).map(lambda text: f"x{text}x")


@reusing_the_folder
@given(
    st.lists(st.tuples(cells, st.integers(0, 10**9), st.floats(-1e9, 1e9)), max_size=5),
    st.sampled_from(",;\t"),
)
def test_a_written_table_is_read_back(tmp_path, rows, delimiter):
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("video", "frame", "score"), *rows])
    (table,) = read_sheets(tmp_path / "t.csv", ["frame".__eq__])
    assert list(zip(table.text(0), table.frames(1), table.numbers(2), strict=True)) == rows


@given(
    st.one_of(
        st.integers(-(2**60), 2**60),
        st.floats(allow_nan=False),
        st.booleans(),
        st.text("ab1. /", max_size=5),
    )
)
def test_an_override_survives_being_written_into_a_rows_name(value):
    written = overridden("method", {"key": value}).removeprefix("method[").removesuffix("]")
    assert parse_override(written) == ("key", value)


def test_frame_numbers_are_read_only_where_they_are_unambiguous():
    known = {
        "25": 25,
        "25.0": 25,
        "2.5E+01": 25,
        "00025.jpg": 25,
        "seq_2_frame025.png": 25,
        "img-25.JPG": 25,
    }
    unclear = dict.fromkeys(["2.5", "-25", "1,000", "1.000", "1 000", "frame", ""])
    assert {name: frame_number(name) for name in known | unclear} == known | unclear
