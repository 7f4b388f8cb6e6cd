import random
import sys

import pytest

import brainfuck
from brainfuck_compiler import runner
from tests.corpora import ROOT
from tests.processes import run
from tests.recipes.integer_models.interpreter import OffTape, TooSlow, interpret

PIECES = [
    "+",
    "++",
    "+++",
    "-",
    ">",
    ">>",
    "<",
    "<<",
    ".",
    ",",
    "[-]",
    "[->++<]",
    "[<+>-]",
    "[->+>---<<]",
    "[>]",
    "[<]",
]


def random_program(chance, depth=0):
    parts = chance.choices([*PIECES, *["loop"] * (3 - depth)], k=chance.randrange(2, 9))
    endings = ["-", "[-]", ""]
    return "".join(
        f"[{random_program(chance, depth + 1)}{chance.choice(endings)}]" if p == "loop" else p for p in parts
    )


def outcome(program, text, cells):
    try:
        return interpret(program, text, cells=cells, patience=3000)[0]
    except OffTape as error:
        return error
    except TooSlow:
        return None


@pytest.mark.many_cases
@pytest.mark.parametrize("optimize", [False, True])
def test_random_programs_do_as_on_the_obvious_interpreter(optimize):
    """Many in one executable: the first bytes of the input choose one, and each ends by printing the cells near it."""
    chance = random.Random(optimize)
    cases = [f">>+++>+{random_program(chance)}.>.>.<<<." for _ in range(120)]
    program = "".join(f",[[-]{case}[-]]" for case in cases)
    endings = set()
    with runner.compiled(program, cells=8, optimize=optimize) as executable:
        for number in range(len(cases)):
            text = bytes(number) + b"\1\3\2"
            expected = outcome(program, text, cells=8)
            if isinstance(expected, OffTape):
                with pytest.raises(ValueError, match=f"off the {expected} end"):
                    runner.execute(executable, text)
                endings.add(str(expected))
            elif expected is not None:
                assert runner.execute(executable, text) == expected, cases[number]
                endings.add("on the tape")
    assert endings == {"left", "right", "on the tape"}


def test_cells_wrap_at_32_bits_and_the_end_of_input_is_zero():
    times_256 = "[->" + "+" * 256 + "<]>"
    prints_one_unless_zero = "[[-]>+<]>.[-]"
    program = "".join(f"+{times_256 * count}{prints_one_unless_zero}" for count in (3, 4))
    assert runner.run(program + "-.[+].,.,.", b"\xe9") == "\1\0\xff\0\xe9\0"


def test_long_and_deep_programs():
    data = "".join("+" * (number % 7) + ">" for number in range(500))
    program = data + "<" * 499 + "[-" * 2000 + "]" * 2000 + ".>" * 499
    assert runner.run(program, b"", optimize=False) == interpret(program)[0]


def test_only_a_move_that_is_made_can_leave_the_tape():
    assert runner.run("[-<+>][->>>+<<<][<]>>+.", b"", cells=3) == "\1"
    for program, end in {"<>": "left", "+[-<+>]": "left", "+[>+]": "right", ">>><<<": "right"}.items():
        with pytest.raises(ValueError, match=f"moved off the {end} end"):
            runner.run(program, b"", cells=3)


def test_bad_input(error_of, tmp_path):
    path = tmp_path / "bad.bf"
    for program, message in {"+[\n [-]": "[ at line 1, column 2 is never", "[]\r\n+]": "] at line 2, column 2"}.items():
        path.write_bytes(program.encode())
        assert message in error_of(brainfuck, "run", path)
    assert "at most" in error_of(brainfuck, "run", path, "--tape", 1 << 40)
    assert "missing.bf" in error_of(brainfuck, "run", tmp_path / "missing.bf")


def test_the_command_passes_on_input_and_output_and_fails_in_one_line(tmp_path):
    (tmp_path / "echo.bf").write_bytes(b"\xef\xbb\xbfcaf\xe9\r\n,[.,]<")
    done = run(sys.executable, ROOT / "recipes/integer_models/brainfuck.py", "run", tmp_path / "echo.bf", input="zoë")
    assert (done.returncode, done.stdout) == (1, "zoë")
    assert done.stderr == "error: The program moved off the left end of the tape.\n"
