"""Build a folder of conversations with references, for the other benchmarks to score.

    read        whole sentences, with their text
    talk        short turns, no text
    meeting     talk with much overlap and unequal shares
    call        two people, each on a telephone line of their own, mixed to one channel at 8 kHz
    interview   two readers: one has 85% of the time, the other is far away; many short replies

The source is the folder that `auricle train --data` takes, for the tuning speakers; or with --test,
LibriSpeech's test-clean. The same seed gives the same files.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import SAMPLE_RATE, add_lists_argument, argument_parser, resampled, write_wav

from auricle import Pipeline, Transcript, Turn, formats
from auricle.audio.activity import FRAME_SECONDS
from auricle.lab import augment
from auricle.lab.conversations import Conversation, Style, Voice, simulate
from auricle.lab.corpora.clips import Clip
from auricle.lab.corpora.librispeech import load_voices
from auricle.lab.corpora.material import Material, Sources, load_material

VOICE_COUNTS = (1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 1, 2, 8)
ONE_SESSION_PROBABILITY = 0.6
"""In most conversations a reader keeps to one chapter, as people keep to one microphone."""
REPLY_SECONDS = 0.8
"""A reply holds the words that end so soon after the first begins."""
MOST_REPLIES = 12
LIST_NAMES = ("speech.tsv.gz", "noise.tsv", "rooms.tsv", "tuning-speakers.txt")
READ = Style(room=0.5, noise=0.5, snr=(10, 20), codec=0.3)
TALK = replace(READ, turn_seconds=(0.5, 10), pause_seconds=(0, 1.2), telephone=0.15, colour=1.5)
STYLES = {
    "read": READ,
    "talk": TALK,
    "meeting": replace(TALK, overlap=0.35, longest_overlap=1.5, interjection=0.08, snr=(15, 30)),
    "call": replace(
        TALK, interjection=0.05, room=0.25, snr=(18, 35), telephone=1.0, colour=3.0, apart=True
    ),
    "interview": Style(noise=1.0, snr=(28, 28), pause_seconds=(0.1, 0.8)),
}


def tuning_material(kind: str, folder: Path, lists: Path) -> Material:
    """The tuning voices, noises and rooms. For whole sentences, only LibriSpeech has texts."""
    material = load_material(Sources(*(lists / name for name in LIST_NAMES)), folder, tuning=True)
    readers = [name.partition("/")[2] for name in material.voices if "librispeech/" in name]
    voices = {
        f"librispeech/{n}": x for n, x in load_voices(folder / "librispeech", readers).items()
    }
    return replace(
        material, voices=voices if STYLES[kind].turn_seconds is None else material.voices | voices
    )


def draw_voices(rng: np.random.Generator, material: Material, count: int, kind: str) -> list[Voice]:
    """Draw voices from one corpus if it has enough: microphones tell corpora apart too easily."""
    names = sorted(material.voices)
    one_session = rng.random() < ONE_SESSION_PROBABILITY and kind != "interview"
    corpus = rng.choice(names).rpartition("/")[0]
    alike, voices = [name for name in names if name.rpartition("/")[0] == corpus], []
    for name in rng.choice(alike if len(alike) >= count else names, count, replace=False):
        clips = material.voices[name]
        if one_session:
            session = clips[rng.integers(len(clips))].session
            clips = [clip for clip in clips if clip.session == session]
        voices.append(
            Voice(str(name), clips, share=rng.uniform(0.1 if kind == "meeting" else 0.3, 1))
        )
    return voices


def interview_voices(
    rng: np.random.Generator, material: Material, pair: list[Voice]
) -> list[Voice]:
    """Seat a guest near the microphone and a host far from it.

    Each of them is two voices: one for long turns, and one for replies.
    """
    room, pipeline = augment.draw_room(rng, material.rooms), Pipeline("base")
    near = augment.Channel.draw(rng, room, 0.0, direct=(12, 12)), augment.gain(0)
    far = augment.Channel.draw(rng, room, 2.0, direct=(-3, -3)), augment.gain(-12)
    guest, host = replace(pair[0], seat=near), replace(pair[1], seat=far)
    questions = sorted(host.clips, key=lambda clip: len(clip.speech))[: -(-len(host.clips) // 2)]
    mean = [np.mean([clip.speech.sum() for clip in clips]) for clips in (guest.clips, questions)]
    return [
        replace(guest, share=1.0),
        replace(guest, clips=replies(pipeline, guest.clips), share=0.04),
        replace(host, clips=questions, share=0.05 * mean[0] / mean[1]),
        replace(host, clips=replies(pipeline, host.clips), share=0.35),
    ]


def replies(pipeline: Pipeline, clips: list[Clip]) -> list[Clip]:
    """Cut short replies from the start of the shortest clips, where Whisper has the words right."""
    found = []
    for clip in sorted(clips, key=lambda clip: len(clip.speech))[:MOST_REPLIES]:
        words = pipeline.transcribe(clip.samples(), language="en", speakers="off").words
        words = [word for word in words if word.end < words[0].start + REPLY_SECONDS]
        text = clip.text.split()[: len(words)]
        if words and text == [word.word.strip(" .,?!").upper() for word in words]:
            cut = clip.frames(0, round(words[-1].end / FRAME_SECONDS))
            found += [replace(cut, text=" ".join(text))] * bool(cut.speech.any())
    return found


def joined(scenes: list[Conversation]) -> Conversation:
    """Join scenes end to end into one conversation."""
    starts = np.cumsum([0, *(len(scene.samples) / SAMPLE_RATE for scene in scenes)])

    def moved(turn: Turn, by: float) -> Turn:
        return Turn(turn.start + by, turn.end + by, turn.speaker)

    placed = list(zip(scenes, starts, strict=False))
    return Conversation(
        np.concatenate([scene.samples for scene in scenes]),
        [moved(turn, by) for scene, by in placed for turn in scene.turns],
        [(moved(turn, by), text) for scene, by in placed for turn, text in scene.utterances],
    )


def save(conversation: Conversation, stem: Path, rate: int) -> None:
    """Write STEM.wav and STEM.rttm, and STEM.stm if every turn has a text."""
    samples = resampled(conversation.samples, SAMPLE_RATE, rate)
    write_wav(stem.with_suffix(".wav"), samples * (0.9 / np.abs(samples).max()), rate)
    formats.write(Transcript(turns=tuple(conversation.turns)), f"{stem}.rttm")
    if conversation.utterances and all(text for _, text in conversation.utterances):
        lines = (
            f"{stem.name} 1 {turn.speaker} {turn.start:.3f} {turn.end:.3f} {text}\n"
            for turn, text in conversation.utterances
        )
        stem.with_suffix(".stm").write_text("".join(lines), encoding="utf-8")


def main() -> None:
    """Write the conversations as 000.wav, 001.wav and so on, each with its references."""
    parser = argument_parser(__doc__)
    parser.add_argument("kind", choices=STYLES)
    parser.add_argument("source", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--files", type=int, default=len(VOICE_COUNTS))
    parser.add_argument("--seconds", type=float, nargs="+", default=[150], help="taken in turn")
    parser.add_argument("--voices", type=int, nargs="+", default=VOICE_COUNTS, help="taken in turn")
    parser.add_argument("--scenes", type=int, default=1, help="each with new levels and a new room")
    parser.add_argument("--recast", action="store_true", help="draw the voices anew for each scene")
    parser.add_argument("--seed", type=int, default=0)
    add_lists_argument(parser)
    args = parser.parse_args()

    kind = args.kind
    if args.test:
        material = Material(load_voices(args.source), [], [])
    else:
        material = tuning_material(kind, args.source, args.lists)
    args.output.mkdir(parents=True, exist_ok=True)
    for index in range(args.files):
        rng = np.random.default_rng([args.seed, index])
        count = 2 if kind in ("call", "interview") else args.voices[index % len(args.voices)]
        seconds, scenes = args.seconds[index % len(args.seconds)] / args.scenes, []
        for _ in range(args.scenes):
            if args.recast or not scenes:
                voices = draw_voices(rng, material, count, kind)
                voices = interview_voices(rng, material, voices) if kind == "interview" else voices
            scenes.append(simulate(rng, voices, seconds, STYLES[kind], material))
        save(joined(scenes), args.output / f"{index:03d}", 8000 if kind == "call" else SAMPLE_RATE)


if __name__ == "__main__":
    main()
