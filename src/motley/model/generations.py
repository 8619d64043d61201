"""NVIDIA's GPU generations: how each is recognised, and which drivers and toolkits support it."""

import re
from dataclasses import dataclass

from motley.model.site import Profile

FIRST_OPEN_BRANCH, LAST_CLOSED_BRANCH = 515, 610


@dataclass(frozen=True)
class Generation:
    name: str
    # Ranges of PCI device numbers, with both ends.
    numbers: tuple[tuple[int, int], ...]
    # A pattern for its product names, without brand, spaces and capitals.
    products: str
    first_branch: int = 0
    last_branch: int | None = None
    last_toolkit: int | None = None
    # None where either kind of kernel module drives it.
    open_modules: bool | None = None


def _old(name: str, products: str, *numbers: tuple[int, int]) -> Generation:
    return Generation(name, numbers, products, last_branch=580, last_toolkit=12, open_modules=False)


# The first match wins.
GENERATIONS = (
    Generation("Kepler", ((0x0FC0, 0x103F), (0x1180, 0x12FF)), r"k(20|40|80)[cmstx]{0,2}", 0, 470, 11, False),
    _old(
        "Maxwell", r"m(10|40|60|[2456]000)|gtx9[5-8]0", (0x1340, 0x1436), (0x1600, 0x167F), (0x1740, 0x17FF)
    ),
    _old("Pascal", r"g?p100|p(4|40|400|[12456]000)|gtx10[5-8]0|titanxp", (0x15F0, 0x15FF), (0x1B00, 0x1D7F)),
    _old("Volta", r"g?v100s?|titanv", (0x1D80, 0x1DFF)),
    Generation("Turing", ((0x1E00, 0x1FFF), (0x2180, 0x21FF)), r"t4g?|rtx20[678]0|titanrtx", 410),
    Generation(
        "Ampere",
        ((0x2080, 0x20FF), (0x2200, 0x22FF), (0x2400, 0x25FF)),
        r"a(2|10g?|16|30|40|100|800)|(rtx)?a[2456][05]00|rtx30[5-9]0",
        450,
    ),
    Generation("Grace Hopper", ((0x2342, 0x2342), (0x2348, 0x2348)), r"gh200", 535, open_modules=True),
    Generation("Hopper", ((0x2300, 0x23FF),), r"h(20|100|200|800)", 520),
    Generation("Ada", ((0x2680, 0x28FF),), r"l(4|20|40s?)|rtx40[6-9]0|rtx\d{4}(sff)?ada", 520),
    Generation("Blackwell Ultra", ((0x3180, 0x31FF),), r"g?b300", 580, open_modules=True),
    Generation(
        "Blackwell", ((0x2900, 0x2FFF),), r"g?b[12]00|gb10|rtx50[5-9]0|rtxpro\d{4}", 570, open_modules=True
    ),
)
BRANDS = r"nvidia|tesla|geforce|quadro|hgx|dgx"
# What may follow a product's name in a GPU's type.
VARIANTS = r"(sxm|pci|nvl|hbm|ti|super|blackwell|\d\d+gb?).*"


def by_pci_id(number: int) -> Generation | None:
    return next(
        (each for each in GENERATIONS if any(low <= number <= high for low, high in each.numbers)), None
    )


def by_type(name: str) -> Generation | None:
    """The generation of a GPU type like V100, tesla_v100-sxm2-32gb, rtx_4090, or just volta."""
    words = re.findall(r"[a-z\d]+", re.sub(BRANDS, " ", name.lower()))
    for end in range(len(words), 0, -1):
        start = "".join(words[:end])
        for each in GENERATIONS:
            if re.fullmatch(f"({each.products}|{each.name.lower().replace(' ', '')})({VARIANTS})?", start):
                return each
    return None


def generations_of(profile: Profile) -> list[Generation]:
    """The known generations of its GPUs. A site may call a GPU anything, so measured hardware wins."""
    machine = profile.machine
    found = {by_type(gpu.type) for gpu in profile.settings.gpus or () if gpu.is_nvidia}
    if machine:
        measured = {each for each in GENERATIONS if each.name in machine.gpu_generations} or {
            each for gpu in machine.gpus or () if (each := by_type(gpu.type))
        }
        # The site may leave out a card, like one for the console.
        if measured and not (found and found <= measured):
            found = {*measured}
    return [each for each in GENERATIONS if each in found]
