"""The benchmarks as tensors, each read from its official layout."""

import gzip
import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from auricle.errors import FormatError, ModelError, OptionError
from auricle.lab.corpora import labelled
from auricle.lab.corpora.material import Material
from auricle.lab.studies.laya.plan import Settings
from auricle.lab.tasks.head.summaries import Summariser

FOLDERS = {
    **{"fashion-mnist": "fashion-mnist", "deep": "fashion-mnist", "imdb": "aclImdb"},
    **{"crema-d": "crema-d", "images": "images", "cifar-10": "cifar-10"},
}
_CLOTHES = "T-shirt,trouser,pullover,dress,coat,sandal,shirt,sneaker,bag,ankle boot"
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
_TOKENS = 256


class Part(NamedTuple):
    """Examples along the first axis, and their class numbers."""

    inputs: Tensor
    labels: Tensor


class Data(NamedTuple):
    """A benchmark's class names and its three parts."""

    classes: list[str]
    train: Part
    valid: Part
    test: Part


def load(name: str, folder: Path, settings: Settings, threads: int = 1) -> Data:
    """Read the benchmark of that name. Audio and own images pass through their frozen network."""
    size = settings.benchmarks[name].size
    if name == "crema-d":
        return _crema_d(folder, settings.encoder, threads)
    if name == "images":
        return _through_vit(folder, settings.vit, size, settings.images_per_class)
    if name == "cifar-10":
        return _cifar(folder, size)
    return _imdb(folder, size) if name == "imdb" else _fashion(folder)


def _fashion(folder: Path) -> Data:
    def read(name: str, header: int) -> Tensor:
        content = gzip.decompress((folder / f"{name}-ubyte.gz").read_bytes())
        return torch.tensor(np.frombuffer(content, np.uint8, offset=header))

    train, test = (
        Part(read(f"{x}-images-idx3", 16).view(-1, 784) / 255, read(f"{x}-labels-idx1", 8).long())
        for x in ("train", "t10k")
    )
    return Data(_CLOTHES.split(","), *_split(train, 0.1), test)


def _cifar(folder: Path, side: int) -> Data:
    """The binary version, or else images in train/CLASS and test/CLASS."""
    parts = []
    for name, pattern in (("train", "data_batch_*.bin"), ("test", "test_batch.bin")):
        if files := sorted(folder.rglob(pattern)):
            classes = (files[0].parent / "batches.meta.txt").read_text(encoding="utf-8").split()
            rows = torch.tensor(np.concatenate([np.fromfile(x, np.uint8) for x in files])).view(
                -1, 3073
            )
            pixels, labels = rows[:, 1:].view(-1, 3, 32, 32) / 255, rows[:, 0].long()
        else:
            classes, paths, labels = _image_folder(folder / name)
            pixels = _pixels(paths, 32)
        pixels = functional.adaptive_avg_pool2d(pixels, side).permute(0, 2, 3, 1).contiguous()
        parts.append(Part(pixels - 0.5, labels))
    return Data(classes, *_split(parts[0], 0.1), parts[1])


def _imdb(folder: Path, size: int) -> Data:
    def reviews(part: str) -> tuple[list[list[str]], Tensor]:
        paths = [path for x in ("neg", "pos") for path in sorted((folder / part / x).glob("*.txt"))]
        if not paths:
            raise OptionError(f"{folder / part}: holds no reviews in neg and pos")
        texts = (path.read_text(encoding="utf-8").lower().replace("<br />", " ") for path in paths)
        labels = torch.tensor([int(path.parent.name == "pos") for path in paths])
        return [re.findall(r"[\w']+", text)[:_TOKENS] for text in texts], labels

    train, test = reviews("train"), reviews("test")
    common = Counter(word for text in train[0] for word in text).most_common(size - 2)
    numbers = {word: number for number, (word, _) in enumerate(common, 2)}

    def numbered(texts: list[list[str]], labels: Tensor) -> Part:
        rows = [[numbers.get(x, 1) for x in text] + [0] * (_TOKENS - len(text)) for text in texts]
        return Part(torch.from_numpy(np.array(rows)), labels)

    return Data(["negative", "positive"], *_split(numbered(*train), 0.1), numbered(*test))


def _crema_d(folder: Path, encoder: str, threads: int) -> Data:
    corpus, parts = labelled.load("crema-d", folder), []
    classes = sorted({item.label for item in corpus.train})
    summariser = Summariser(encoder, Material({}, [], []), threads, speech_only=True)
    for items in corpus:
        summaries, numbers = summariser.alone(labelled.clips_of(items))
        labels = torch.tensor([classes.index(item.label) for item in items])
        parts.append(Part(torch.tensor(summaries).float(), labels[torch.tensor(numbers)]))
    return _standardised(classes, parts)


@torch.no_grad()
def _through_vit(folder: Path, name: str, side: int, most: int | None) -> Data:
    """The images as a frozen ViT's class token after each block."""
    from transformers import AutoModel
    from transformers.utils.hub import cached_file

    classes, paths, labels = _image_folder(folder, most)
    try:
        vit = AutoModel.from_pretrained(name, use_safetensors=True).eval()
        colours = json.loads(Path(str(cached_file(name, "preprocessor_config.json"))).read_bytes())
    except OSError as error:
        raise ModelError(f"{name}: cannot be opened: {str(error).splitlines()[0]}") from error
    mean, deviation = (torch.tensor(colours[f"image_{x}"])[:, None, None] for x in ("mean", "std"))
    resizing = {"interpolate_pos_encoding": True} if vit.config.model_type == "vit" else {}
    tokens = []
    for start in range(0, len(paths), 32):
        pixels = (_pixels(paths[start : start + 32], side) - mean) / deviation
        states = vit(pixel_values=pixels, output_hidden_states=True, **resizing).hidden_states
        tokens.append(torch.stack([x[:, 0] for x in states[1:]], 1))
    rest, test = _split(Part(torch.cat(tokens), labels), 0.25)
    return _standardised(classes, [*_split(rest, 0.2), test])


def _image_folder(folder: Path, most: int | None = None) -> tuple[list[str], list[Path], Tensor]:
    found = {
        part.name: images[:most]
        for part in sorted(folder.glob("[!.]*"))
        if (images := sorted(x for x in part.rglob("[!.]*") if x.suffix.lower() in _IMAGE_SUFFIXES))
    }
    if len(found) < 2:
        raise OptionError(f"{folder}: needs a folder of images for each class, and two classes")
    labels = [number for number, images in enumerate(found.values()) for _ in images]
    return list(found), [path for images in found.values() for path in images], torch.tensor(labels)


def _pixels(paths: Sequence[Path], side: int) -> Tensor:
    """(images, 3, side, side), from 0 to 1."""
    images = []
    for path in paths:
        try:
            with Image.open(path) as image:
                images.append(np.asarray(image.convert("RGB").resize((side, side))))
        except (OSError, Image.DecompressionBombError) as error:
            raise FormatError(f"{path}: not a usable image: {error}") from error
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 255


def _split(part: Part, share: float) -> tuple[Part, Part]:
    """Split a part into the rest and a fixed random `share`."""
    order = torch.from_numpy(np.random.default_rng(0).permutation(len(part.labels)))
    aside, rest = order.tensor_split([max(round(share * len(order)), 1)])
    return Part(*(x[rest] for x in part)), Part(*(x[aside] for x in part))


def _standardised(classes: list[str], parts: Sequence[Part]) -> Data:
    deviation, mean = torch.std_mean(parts[0].inputs, 0)
    return Data(classes, *(Part((x - mean) / (deviation + 1e-6), y) for x, y in parts))
