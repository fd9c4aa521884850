"""What a detector's C file takes on Cortex-M chips, and whether it gives Python's events there.

Needs arm-none-eabi-gcc with newlib, and qemu-system-arm. QEMU counts instructions and not cycles.
Flash holds all code and tables with the library's routines; RAM holds the state and the stack.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import SAMPLE_RATE, argument_parser, table

from auricle import Detector
from auricle.audio.recording import read_audio
from auricle.classification.c_export import write_c

# For each, the compiler's flags and QEMU's board. An M3 runs an M0's instructions too.
CHIPS = {
    "Cortex-M4F": ("-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16", "mps2-an386"),
    "Cortex-M3, integers": ("-mcpu=cortex-m3 -DAURICLE_INTEGER", "mps2-an385"),
    "Cortex-M0, integers": ("-mcpu=cortex-m0 -DAURICLE_INTEGER", "mps2-an385"),
}
LAYOUT = """ENTRY(start) SECTIONS {
    .text 0 : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .samples : ALIGN(4) { KEEP(*(.samples)) }
    .bss 0x20000000 : { *(.bss*) }
    .stack (NOLOAD) : { *(.stack) }
}"""
# With one instruction to a nanosecond, a tick of the board's 25 MHz timer is this many.
TICK_INSTRUCTIONS = 40
MOST_SECONDS = 60


def run_on(folder: Path, flags: str, board: str) -> tuple[np.ndarray, int, int, int]:
    """The firmware's (events, 4), its instructions, and its bytes of flash and RAM."""

    def output(command: str, *more: object) -> str:
        words = [*command.split(), *map(str, more)]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=300)
        if done.returncode:
            raise SystemExit(f"{words[0]}: {done.stderr}")
        return done.stdout + done.stderr

    build = (
        "-mthumb -O2 -I. -nostartfiles --specs=nano.specs -T layout -Wl,--gc-sections -o firmware"
    )
    output(f"arm-none-eabi-gcc {flags} {build}", Path(__file__).resolve().with_suffix(".c"))
    words = output("arm-none-eabi-size -A firmware").split()
    flash, state = (int(words[words.index(name) + 1]) for name in (".text", ".bss"))
    emulator = "-display none -monitor none -serial none -nic none -semihosting -icount shift=0"
    printed = output(f"qemu-system-arm -M {board} {emulator} -kernel firmware").splitlines()
    *events, ticks, stack = (int(line, 16) for line in printed if len(line) == 8)
    return np.reshape(events, (-1, 4)), ticks * TICK_INSTRUCTIONS, flash, state + stack


def main() -> None:
    """Print a row for each chip."""
    parser = argument_parser(__doc__)
    parser.add_argument("model", type=Path, help="a detector's folder")
    parser.add_argument("audio", type=Path, nargs="+", help=f"joined, up to {MOST_SECONDS} s")
    args = parser.parse_args()
    pause = np.zeros(SAMPLE_RATE // 2)
    joined = np.concatenate([x for path in args.audio for x in (read_audio(path), pause)])
    samples = (joined[: MOST_SECONDS * SAMPLE_RATE].clip(-1, 1) * 32767).astype("<i2")
    detector, rows = Detector(args.model), []
    wanted = {(x.label, round(1000 * x.end)) for x in detector.listen([samples])}
    with tempfile.TemporaryDirectory() as scratch:
        write_c(args.model, (folder := Path(scratch)) / "model.c")
        (folder / "layout").write_text(LAYOUT)
        samples.tofile(folder / "samples.raw")
        for name, chip in CHIPS.items():
            events, instructions, flash, ram = run_on(folder, *chip)
            found = {(detector.labels[label - 1], end) for label, _, end, _ in events}
            millions = instructions / 1e6 * SAMPLE_RATE / len(samples)
            same = f"{len(found & wanted)} of {len(found | wanted)}"
            rows.append([name, f"{millions:.1f} M", f"{flash:,}", f"{ram:,}", same])
    print(
        table(
            ["Chip", "Instructions a second", "Flash, bytes", "RAM, bytes", "Events as in Python"],
            rows,
        )
    )


if __name__ == "__main__":
    main()
