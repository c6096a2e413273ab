"""`croq explain`: what its page says, against what the program is known to do."""

import itertools
import re
import subprocess
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import TreeBuilder

import pytest

from croq.testing.toolchain import TOOLS

EXAMPLES = Path(__file__).parents[2] / "examples"

WINDOWS = """\
__co__ void blur(global f32 [H, W] src, global f32 [H, W] dst, global s32 [H] picks) {
  windows = src.eachtile(6, 12).overlap(2, 4).halo({1, 2}, {1, 2});
  parallel y by windows.grid(0) : block {
    foreach x in windows.grid(1) : pipeline(3) {
      w = dma.copy windows.at(y, x) => shared;
      dma.copy w.data.view(4, 8).from(1, 2) => dst.subspan(4, 8).at(y, x);
    }
    shared f32 [512] late{1.0f};
    dst.at(picks.at(0), 0) = late.at(7);
  }
}
"""


class Parser(HTMLParser):
    """Every tag of the body must be closed, in order."""

    def __init__(self):
        super().__init__()
        self.tree, self.open = TreeBuilder(), []

    def handle_starttag(self, tag, attributes):
        if tag != "meta":
            self.open.append(tag)
            self.tree.start(tag, dict(attributes))

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.tree.end(tag)

    def handle_data(self, data):
        self.tree.data(
            data.replace("\N{NO-BREAK SPACE}\N{MULTIPLICATION SIGN}\N{NO-BREAK SPACE}", "x")
        )


def text(element):
    return re.sub(" ([:,] )", r"\1", " ".join(" ".join(element.itertext()).split()))


def section(page, name):
    return page.find(f".//section[@id='{name}0']")


def rows(element):
    return [[text(cell) for cell in row] for row in element.iter("tr") if row[0].tag == "td"]


def notes(page, number):
    (line,) = [d for d in page.iter("div") if d.get("id", "").endswith(f"-{number}")]
    return text(line)


def boxes(figure, kind):
    found = [rect for rect in figure.iter("rect") if kind in rect.get("class").split()]
    return [[float(rect.get(key)) for key in ("x", "y", "width", "height")] for rect in found]


def lanes(page):
    """For each lane of the timeline, the label, start and end of each bar."""
    svg = section(page, "timeline").find(".//div/svg")
    first, second = (float(line.get("x1")) for line in svg.findall("line")[:2])
    result = {}
    for element in svg:
        if element.get("class") == "end":
            bars = result[element.text] = []
        elif element.tag == "rect":
            x, width = float(element.get("x")) - first, float(element.get("width"))
            span = [round(at / (second - first)) for at in (x, x + width)]
        elif element.tag == "text":
            bars.append((element.text, *span))
    return result


def run(path, *flags):
    output = path.with_suffix(".html")
    command = [TOOLS / "croq", "explain", path, "-o", output, *flags]
    return subprocess.run(command, capture_output=True, text=True), output


@pytest.fixture
def explain(tmp_path):
    def explain(source, *flags, name="kernel.co", arch="sm_90a"):
        (tmp_path / name).write_bytes(source if isinstance(source, bytes) else source.encode())
        result, output = run(tmp_path / name, "--arch", arch, *flags)
        assert result.returncode == 0, result.stderr
        parser = Parser()
        parser.feed(output.read_text())
        assert not parser.open
        page = parser.tree.close()
        targets = {element.get("id") for element in page.iter()}
        assert {link.get("href").removeprefix("#") for link in page.iter("a")} <= targets
        return page

    return explain


def test_tiles_lie_where_the_view_puts_them(explain):
    figure = section(explain(WINDOWS, "--dim", "H=10,W=20"), "views").find(".//figure")
    assert "Tiles of 6x12 in a grid of 3x3, 4x8 apart, from (-1, -2), over 10x20." in text(figure)
    ((left, top, width, height),) = boxes(figure, "array")

    def in_elements(kind):
        return sorted(
            tuple(
                map(
                    round,
                    [
                        (y - top) / height * 10,
                        (x - left) / width * 20,
                        h / height * 10,
                        w / width * 20,
                    ],
                )
            )
            for x, y, w, h in boxes(figure, kind)
        )

    tiles = [(row, column, 6, 12) for row in (-1, 3, 7) for column in (-2, 6, 14)]
    assert in_elements("tile") == tiles
    assert in_elements("used") == tiles[:3]


def test_buffers_with_disjoint_lives_share_bytes(explain):
    ring, late = sorted(rows(section(explain(WINDOWS, arch="sm_80"), "shared")))
    assert (ring[0], ring[2], ring[4], ring[6]) == (
        "from src",
        "0",
        "f32 [3, 6, 16]",
        "line 4 to line 6",
    )
    assert late[:4] + late[6:] == ["late", "line 8", "0", "2048", "line 8 to line 9"]


def test_a_pipeline_starts_its_imports_early(explain):
    timeline = lanes(explain(WINDOWS, "--dim", "W=32", arch="sm_80"))
    assert timeline["all threads"] == [
        ("wait", 0, 1),
        *((f"copy {k}", k + 1, k + 2) for k in range(4)),
        ("work 3", 5, 6),
    ]
    assert timeline["from src [0]"] == [
        ("in 0", 0, 1),
        ("read 0", 1, 2),
        ("in 3", 2, 4),
        ("read 3", 4, 5),
    ]
    assert timeline["from src [2]"] == [("in 2", 1, 3), ("read 2", 3, 4)]


def test_a_ring_written_by_hand_has_a_lane_for_each_role(explain):
    timeline = lanes(explain((EXAMPLES / "gemm_hopper.co").read_text(), "--dim", "K=384"))
    assert list(timeline)[:3] == ["thread 0", "threads 128\N{EN DASH}383", "their wgmma"]
    assert timeline["their wgmma"] == [(f"mma {k}", k + 1, k + 2) for k in range(6)]
    slot = timeline["a_ring [1]"]
    assert [label for label, _, _ in slot] == ["in 1", "read 1", "in 5", "read 5"]
    assert all(earlier[2] <= later[1] for earlier, later in itertools.pairwise(slot))


@pytest.mark.parametrize(
    ("arch", "copy", "product"),
    [
        ("sm_80", "No TMA: it needs sm_90a.* with cp.async", "No wgmma: it needs sm_90a"),
        ("sm_90a", "The copy uses TMA.*one box of 128 . 64", "256 threads use wgmma"),
    ],
)
def test_each_line_has_its_reasons_and_its_instructions(explain, tmp_path, arch, copy, product):
    page = explain((EXAMPLES / "gemm_plain.co").read_text(), arch=arch)
    source = (tmp_path / "kernel.co").read_text().splitlines()
    line_of = lambda word: next(n for n, line in enumerate(source, 1) if word in line)  # noqa: E731
    assert re.search(copy, notes(page, line_of("dma.copy a.")))
    assert product in notes(page, line_of("mma.row"))

    flags = ["--arch", arch, "--line-info", "-o", "-"]
    ptx = subprocess.check_output(
        [TOOLS / "croq", "build", tmp_path / "kernel.co", *flags], text=True
    )
    shown = Counter()
    for chip in section(page, "statements").iter("li"):
        count, _, name = text(chip).rpartition(" \N{MULTIPLICATION SIGN} ")
        shown[name] += int(count or 1)
    written = Counter(re.findall(r"\b(?:wgmma|mma|cp|ldmatrix|bar|st\.global)\.[\w.:]+", ptx))
    assert written
    assert {name: shown[name] for name in written} == written


def test_a_barrier_names_the_accesses_that_it_orders(explain):
    reason = "line 9 reads shared memory that other threads write at line 8."
    assert reason in notes(explain(WINDOWS), 9)


def test_checks_are_proved_or_placed(explain):
    def outcomes(*flags):
        table = rows(section(explain(WINDOWS, *flags), "checks"))
        pattern = r"dimension (\d) of '(\w+)'"
        return {m[2] + m[1]: row[1] for row in table if (m := re.search(pattern, row[2]))}

    placed = {"late0": "proved", "picks0": "on the host", "dst1": "on the host"}
    assert outcomes() == placed | {"dst0": "on the device"}
    assert outcomes("--runtime-check=entry") == placed | {"dst0": "not checked"}


@pytest.mark.parametrize(("arch", "blocks", "share"), [("sm_80", 4, "50%"), ("sm_86", 2, "33%")])
def test_occupancy_follows_the_scarcest_resource(explain, arch, blocks, share):
    source = """__co__ void f(global f32 [10240] x) {
      parallel by 1 : block {
        s = dma.copy x => shared;
        parallel t by 256 : thread x.at(t) = s.data.at(255 - t);
      }
    }"""
    kernels = section(explain(source, arch=arch), "kernels")
    assert f"Occupancy {share} {blocks} blocks on each SM" in text(kernels)
    limits = {row[0]: row[1:4] for row in rows(kernels)}
    assert limits["Shared memory"][::2] == ["41 KiB", f"{blocks} (the limit)"]
    registers = int(re.search(r"Registers of a thread (\d+)", text(kernels))[1])
    assert registers >= 4
    assert int(limits["Registers"][0]) == 256 * -(-registers // 8) * 8


def test_the_examples_sizes_pass_the_checks_at_entry(explain):
    source = """__co__ void f(global f32 [N] x, global f32 [2 * N] y) {
      assert(N % 64 == 0, "ragged");
      parallel i by N / 64 : block dma.copy x.subspan(64).at(i) => y.subspan(64).at(2 * i);
    }"""
    assert "--dim N=384,y.span(0)=768" in text(explain(source))


def test_source_text_stays_text(explain):
    markup = "</code><script>alert('&amp;')</script>"
    source = f"""__co__ void f(global f32 [N] x) {{ // {markup} \N{SNOWMAN}
      parallel by 1 assert(x.at(0) > 0, "{markup} {{0}}");
    }}"""
    page = explain(source, "-D", f"UNUSED={markup}", name='<img src="x">.co')
    assert not [element for element in page.iter() if element.tag in ("script", "img")]
    assert text(page).count(markup) == 4
    assert '<img src="x">.co' in text(page.find(".//h1"))
    assert "ld.global" in notes(page, 2)
    clean = text(explain(source))
    assert text(explain(b"\xef\xbb\xbf" + source.replace("\n", "\r\n").encode())) == clean
    assert "\N{REPLACEMENT CHARACTER}" in text(explain(source.encode().replace(b"\xe2", b"\xff")))


def test_several_functions_kernels_and_files(explain, tmp_path):
    (tmp_path / "body.inc").write_text("\n\n\n\n\n\n\nparallel i by N : block x.at(i) += 1;\n")
    page = explain("""__co__ void f(global f32 [N] x, global f32 [N] y) {
    #include "body.inc"
      dma.copy x => y;
    }
    __co__ s32 g() { return 1; }""")
    assert [text(heading) for heading in page.iter("h2")] == ["f", "g"]
    headings = [text(heading) for heading in section(page, "kernels").iter("h4")]
    assert headings == ["The kernel at body.inc:8", "The kernel at line 3"]
    assert re.search(r"x.at\(i\) \+= 1;.*st\.global", notes(page, 8))


def test_mlir_is_explained_too(explain):
    source = (EXAMPLES / "transpose.co").absolute()
    ir = subprocess.check_output([TOOLS / "croq-translate", "--import-co", source], text=True)
    assert "st.global" in text(section(explain(ir, name="kernel.mlir"), "statements"))


@pytest.mark.parametrize("size", [0, 1, 2**32 - 1])
def test_extreme_sizes(explain, size):
    page = explain(WINDOWS, "--dim", f"H={size},W={size}")
    assert len(list(page.iter("rect"))) < 2000


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        (WINDOWS, ["--dim", "Q=3"], "--dim names 'Q', but the program has H, W"),
        (WINDOWS, ["--dim", "H=-1"], "--dim expects NAME=EXTENT"),
        (WINDOWS.replace("at(7)", "at(512)"), [], "index 512 is outside"),
    ],
    ids=["name", "value", "program"],
)
def test_bad_input_leaves_no_page(tmp_path, source, flags, message):
    (tmp_path / "kernel.co").write_text(source)
    result, output = run(tmp_path / "kernel.co", *flags)
    assert (result.returncode, output.exists()) == (1, False)
    assert message in result.stderr


def test_the_input_is_not_overwritten(tmp_path):
    (tmp_path / "kernel.html").write_text(WINDOWS)
    result, output = run(tmp_path / "kernel.html")
    assert "would overwrite the input" in result.stderr
    assert output.read_text() == WINDOWS


def wires(page):
    """For each colour, the PEs at both ends of each wire; None stands for memory."""
    svg = section(page, "pes").find(".//div/svg")
    pes = boxes(svg, "pe")

    def find(x, y):
        touching = (
            number
            for number, (left, top, width, height) in enumerate(pes)
            if left <= x <= left + width and top <= y <= top + height
        )
        return next(touching, None)

    found = {}
    for path in svg.iter("path"):
        kind, colour, *_ = path.get("class").split()
        if kind == "wire":
            points = [float(number) for number in re.findall(r"[\d.]+", path.get("d"))]
            found.setdefault(colour, set()).add((find(*points[:2]), find(*points[-2:])))
    return found


def test_a_line_of_pes(explain):
    page = explain("""
        __co__ void fir(f32 [N] x, f32 [3] w, f32 [M] y) {
          foreach {i, j} in [M, 3] : unfold(j) y.at(i) += x.at(i + j) * w.at(j);
        }""")
    assert rows(section(page, "pes")) == [
        ["x", "read", "none: each access goes to memory"],
        ["w", "read", "stays in a register"],
        ["y", "read and written", "moves 1 along j in 1 step, by shuffles"],
    ]
    assert wires(page) == {"c2": {(None, 0), (0, 1), (1, 2), (2, None)}}
    assert "PE 2 starts at step 2" in text(section(page, "pes"))


def test_a_grid_of_pes(explain):
    source = (EXAMPLES / "systolic_matmul.co").read_text()
    assert wires(explain(source.replace(", 8)", ", 2)"))) == {
        "c0": {(None, 0), (0, 1), (None, 2), (2, 3)},
        "c1": {(None, 0), (0, 2), (None, 1), (1, 3)},
    }
    large = section(explain(source.replace(", 8)", ", 32)")), "pes")
    assert len(boxes(large, "pe")) == 4 * 8
    assert [row[2].split(" by ")[1] for row in rows(large)[:2]] == ["shuffles", "shared memory"]
