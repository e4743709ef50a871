"""Makes an LMDB of 256x256 JPEGs that are as hard to decode as photographs."""

import subprocess
from pathlib import Path

import numpy as np

SIDE = 256
IMAGES = 64
RECORDS = 2048


def image(generator: np.random.Generator) -> bytes:
    """Returns a PPM file of noise at several scales. As in a photograph, the finer scales are weaker."""
    pixels = np.full((SIDE, SIDE, 3), 128.0)
    for cell, strength in ((64, 30), (16, 20), (4, 10), (1, 4)):
        noise = generator.normal(scale=strength, size=(SIDE // cell, SIDE // cell, 3))
        pixels += noise.repeat(cell, axis=0).repeat(cell, axis=1)
    return f"P6 {SIDE} {SIDE} 255\n".encode() + pixels.clip(0, 255).astype(np.uint8).tobytes()


def make_lmdb(convert_imageset: Path, folder: Path) -> Path:
    generator = np.random.default_rng(1)
    for number in range(IMAGES):
        (folder / f"{number}.ppm").write_bytes(image(generator))
    listing = folder / "images.txt"
    listing.write_text("".join(f"{record % IMAGES}.ppm {record % 1000}\n" for record in range(RECORDS)))
    database = folder / "lmdb"
    command = [str(convert_imageset), "--encoded", "--encode_type=jpg", f"{folder}/", str(listing), str(database)]
    subprocess.run(command, check=True, capture_output=True)
    return database
