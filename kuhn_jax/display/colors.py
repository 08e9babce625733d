"""The colours of lines, in figures and on pages."""

# Okabe and Ito's palette, which colour-blind readers can tell apart, and then three more.
COLORS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
    "#8C6D31",
    "#7F7F7F",
    "#6A3D9A",
)


def color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def dashes(index: int) -> str:
    """Once the colours have run out, lines differ by these too. CSS and matplotlib know them."""
    return ("solid", "dashed", "dotted")[index // len(COLORS) % 3]
