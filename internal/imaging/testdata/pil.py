"""Encodes images in many ways, and says what PIL makes of each."""

import io

import numpy as np
from PIL import Image, ImageOps


def picture(height, width, mode="RGB"):
    random = np.random.default_rng(height * width)
    return Image.fromarray(random.integers(0, 256, (height, width, 4), "uint8")).convert(mode)


def encode(image, kind, **settings):
    file = io.BytesIO()
    image.save(file, kind, **settings)
    return file.getvalue()


def case(name, encoded, mode="RGB", size=None, resample=2):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(encoded))).convert("RGB").convert(mode)
    pixels = np.atleast_3d(np.array(image.resize(size or image.size, resample), "float32"))
    return {"name": name, "encoded": np.frombuffer(encoded, "uint8"), "filter": resample, "pixels": pixels}


def cases():
    found = []
    for kind, modes in {"PNG": "1 L LA P RGB RGBA", "JPEG": "L RGB CMYK", "GIF": "L P", "BMP": "L P RGB RGBA", "WEBP": "RGB RGBA"}.items():
        found += [case(f"{kind} {mode}", encode(picture(13, 18, mode), kind)) for mode in modes.split()]
    frames = {"save_all": True, "append_images": [picture(13, 18).rotate(180)]}
    found += [case(f"{kind} animated", encode(picture(13, 18), kind, **frames)) for kind in ("GIF", "WEBP", "PNG")]
    found += [case(f"{kind} transparent", encode(picture(13, 18).quantize(8), kind, transparency=1)) for kind in ("GIF", "PNG")]
    found.append(case("JPEG progressive", encode(picture(33, 17), "JPEG", progressive=True, subsampling=1)))
    found.append(case("WEBP lossless", encode(picture(5, 4, "RGBA"), "WEBP", lossless=True)))
    for kind, orientations in {"JPEG": range(10), "PNG": [6], "WEBP": [8]}.items():
        for orientation in orientations:
            exif = Image.Exif()
            exif[0x010F], exif[0x0112] = "camera", orientation
            found.append(case(f"{kind} turned {orientation}", encode(picture(5, 9), kind, exif=exif)))
    for resample in range(6):
        for height, width, size in [(61, 47, (11, 16)), (7, 5, (23, 16)), (1, 1, (4, 4)), (20, 31, (31, 8)), (101, 50, (40, 80)), (101, 50, (42, 85))]:
            for mode in ("RGB", "L"):
                name = f"filter {resample} from {height}x{width} in {mode}"
                found.append(case(name, encode(picture(height, width), "PNG"), mode, size, resample))
    return found
