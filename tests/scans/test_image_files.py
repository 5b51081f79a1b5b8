"""Reading scans from files that tifffile, OpenCV and Pillow wrote."""

import os
import struct
import tracemalloc
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps

from cdplab.data import image_files, pictures
from cdplab.data.image_files import read_scan
from cdplab.errors import CdplabError
from cdplab.images import grey

EIGHT = np.random.default_rng(0).integers(20, 230, (37, 50), np.uint8)
SIXTEEN = np.random.default_rng(1).integers(5000, 60000, (37, 50), np.uint16)
PLANES = {"planarconfig": "separate"}
INFRARED = {"extrasamples": ["unspecified"]}
DNG = [(50706, "B", 4, (1, 4, 0, 0))]


def channels(levels, count, alpha=False):
    return np.dstack([levels] * count + [np.full_like(levels, np.iinfo(levels.dtype).max)] * alpha)


def png(path, samples, *, size=None, colour_type=0):
    """By hand, for what no library writes."""
    header = struct.pack(">2I5B", *(size or samples.shape[1::-1]), 16, colour_type, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples))
    chunks = [b"IHDR" + header, b"IDAT" + rows, b"IEND"]
    parts = [struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(parts))


@pytest.fixture(params=["small", "as if large"])
def _either_route(request, monkeypatch):
    if request.param != "small":
        monkeypatch.setattr(pictures, "LARGE_PIXELS", 0)
        monkeypatch.setattr(pictures, "BAND_PIXELS", 400)


def assert_reads_as(path, expected):
    np.testing.assert_array_equal(read_scan(path), expected, strict=True)


@pytest.mark.usefixtures("_either_route")
@pytest.mark.parametrize("name", ["a.png", "é t é.TIF", "a.bmp", os.fsdecode(b"\xe9.png")])
def test_eight_bits_in_every_mode(name, tmp_path):
    for mode in ("L", "P", "RGB", "RGBA", *(["LA"] if "bmp" not in name else [])):
        Image.fromarray(EIGHT).convert(mode).save(tmp_path / name)
        assert_reads_as(tmp_path / name, EIGHT)


@pytest.mark.usefixtures("_either_route")
@pytest.mark.parametrize("levels", [EIGHT, SIXTEEN], ids=["8", "16"])
@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize(
    "storage",
    [{}, {"compression": "lzw", "predictor": True}, {"tile": (16, 16), "bigtiff": True}],
    ids=str,
)
def test_every_kind_of_tiff(levels, byteorder, storage, tmp_path):
    alpha = {"extrasamples": ["unassalpha"]}
    for samples, photometric, options in [
        (levels, "minisblack", {}),
        (~levels, "miniswhite", {}),
        (channels(levels, 1, alpha=True), "minisblack", alpha),
        (channels(levels, 3), "rgb", {}),
        (channels(levels, 3, alpha=True), "rgb", alpha),
        (np.stack([levels] * 3), "rgb", PLANES),
        (np.dstack([~levels, channels(levels, 0, alpha=True)]), "miniswhite", alpha),
        (np.dstack([channels(levels, 3), levels[::-1]]), "rgb", INFRARED),
        (np.dstack([levels, levels[::-1]]), "minisblack", INFRARED),
        (np.dstack([0 * channels(levels, 3), ~levels]), "rgb", {"extrasamples": ["assocalpha"]}),
        (np.dstack([0 * channels(levels, 3), ~levels]), "separated", {}),
        (np.dstack([levels, levels[::-1], levels[::-1]]), "cielab", {}),
    ]:
        path = tmp_path / f"é {photometric} {samples.shape}.tif"
        options = options | storage
        tifffile.imwrite(path, samples, photometric=photometric, byteorder=byteorder, **options)
        assert_reads_as(path, levels)


@pytest.mark.parametrize(
    ("mode", "compression", "error"),
    [
        *(("1", name, 0) for name in ("group3", "group4", "tiff_ccitt", "packbits")),
        *((mode, "tiff_lzw", 0) for mode in ("P", "PA", "CMYK", "YCbCr")),
        *((mode, "jpeg", 3) for mode in ("L", "RGB", "YCbCr", "CMYK")),
    ],
)
def test_tiffs_that_libtiff_wrote(mode, compression, error, tmp_path):
    colours = np.dstack([EIGHT, EIGHT[::-1], EIGHT[:, ::-1]]) // 2 + 60
    image = Image.fromarray(colours).convert(mode)
    quality = {"quality": 100} if compression == "jpeg" else {}
    image.save(tmp_path / "a.tif", compression=compression, **quality)
    np.testing.assert_allclose(read_scan(tmp_path / "a.tif"), image.convert("L"), atol=error + 1)


@pytest.mark.parametrize("bits", [2, 4, 10, 12, 14])
def test_packed_samples_fill_the_range(bits, tmp_path):
    levels = (SIXTEEN >> 16 - bits).astype(np.uint8 if bits < 8 else np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", levels, bitspersample=bits)
    expected = levels / (2**bits - 1)
    np.testing.assert_allclose(grey(read_scan(tmp_path / "a.tif")), expected, atol=1e-5)


@pytest.mark.parametrize("suffix", [".pnm", ".jp2"])
@pytest.mark.parametrize("levels", [EIGHT, SIXTEEN], ids=["8", "16"])
def test_rarer_formats_keep_their_depth(suffix, levels, tmp_path):
    Image.fromarray(levels).save(tmp_path / f"a{suffix}")
    assert_reads_as(tmp_path / f"a{suffix}", levels)
    cv2.imwrite(str(tmp_path / "a.ppm"), channels(levels, 3))
    assert_reads_as(tmp_path / "a.ppm", levels)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".webp", ".avif", ".heic"])
def test_what_phones_write_is_read_upright(suffix, orientation, tmp_path):
    image, path = Image.fromarray(EIGHT).convert("RGB"), tmp_path / f"é{suffix}"
    image.getexif()[274] = orientation
    exif = image.getexif().tobytes()
    if suffix == ".heic":
        pillow_heif.from_bytes("RGB", image.size, image.tobytes()).save(path, quality=-1, exif=exif)
    else:
        image.save(path, quality=100, lossless=True, exif=exif)
    expected = ImageOps.exif_transpose(image).convert("L")
    np.testing.assert_allclose(read_scan(path), expected, atol=2)
    assert image_files.pixel_count(path) == EIGHT.size


def test_a_heic_keeps_its_ten_bits_and_is_refused_if_cut_short(tmp_path):
    path = tmp_path / "a.heic"
    samples = channels(SIXTEEN, 3).tobytes()
    pillow_heif.from_bytes("RGB;16", SIXTEEN.shape[::-1], samples).save(path, quality=-1)
    np.testing.assert_allclose(read_scan(path), SIXTEEN, atol=80)
    whole = path.read_bytes()
    for share in (0.02, 0.5, 0.9):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(CdplabError, match=r"a\.heic.*cut short"):
            read_scan(path)


@pytest.mark.usefixtures("_either_route")
@pytest.mark.parametrize(("colour_type", "colours"), [(0, 1), (2, 3), (4, 1), (6, 3)])
def test_a_png_keeps_all_sixteen_bits(colour_type, colours, tmp_path):
    png(tmp_path / "a.png", channels(SIXTEEN, colours, colour_type > 2), colour_type=colour_type)
    assert_reads_as(tmp_path / "a.png", SIXTEEN)


@pytest.mark.usefixtures("_either_route")
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("levels", [EIGHT, SIXTEEN], ids=["8", "16"])
def test_colour_is_weighed_alike_at_both_depths(name, levels, tmp_path):
    red, green, blue = levels, levels[::-1], levels[:, ::-1]
    cv2.imwrite(str(tmp_path / name), np.dstack([blue, green, red]))
    expected = 0.299 * red + 0.587 * green + 0.114 * blue
    np.testing.assert_allclose(read_scan(tmp_path / name), expected, atol=1.1, rtol=5e-4)


@pytest.mark.parametrize("levels", [EIGHT, SIXTEEN], ids=["8", "16"])
def test_what_is_transparent_shows_the_paper(levels, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.dstack([0 * levels] * 3 + [~levels]))
    assert_reads_as(tmp_path / "a.png", levels)


@pytest.mark.parametrize("bits", [8, 12])
@pytest.mark.parametrize("place", ["low", "high", "low, min-is-white", "low, RGB"])
def test_fewer_bits_stored_in_sixteen(bits, place, tmp_path):
    white, levels = 2**bits - 1, SIXTEEN >> 16 - bits
    stored, photometric = {
        "low": (levels, "minisblack"),
        "high": (levels << 16 - bits, "minisblack"),
        "low, min-is-white": (white - levels, "miniswhite"),
        "low, RGB": (channels(levels, 3), "rgb"),
    }[place]
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric=photometric)
    np.testing.assert_allclose(grey(read_scan(tmp_path / "a.tif")), levels / white, atol=1e-5)


@pytest.mark.parametrize("levels", [SIXTEEN // 14, 30000 + SIXTEEN // 500], ids=["dark", "flat"])
def test_a_dark_or_flat_scan_is_not_stretched(levels, tmp_path):
    Image.fromarray(levels).save(tmp_path / "a.png")
    assert_reads_as(tmp_path / "a.png", levels)


@pytest.mark.parametrize("numbers", [SIXTEEN / 65535, SIXTEEN], ids=["0 to 1", "whole"])
def test_floating_point(numbers, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", numbers.astype(np.float32))
    assert_reads_as(tmp_path / "a.tif", SIXTEEN)


@pytest.mark.usefixtures("_either_route")
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation(orientation, tmp_path):
    def upright(levels):
        image = Image.fromarray(levels)
        image.getexif()[274] = orientation
        return np.asarray(ImageOps.exif_transpose(image))

    exif = Image.Exif()
    exif[274] = orientation
    for mode in ("L", "RGB"):
        Image.fromarray(EIGHT).convert(mode).save(tmp_path / "a.png", exif=exif)
        assert_reads_as(tmp_path / "a.png", upright(EIGHT))
        Image.fromarray(EIGHT).convert(mode).save(tmp_path / "a.jpg", exif=exif, quality=100)
        np.testing.assert_allclose(read_scan(tmp_path / "a.jpg"), upright(EIGHT), atol=2)
    tag = [(274, "H", 1, orientation)]
    for levels in (EIGHT, SIXTEEN):
        for samples in (levels, channels(levels, 3), np.float32(grey(levels))):
            for compression in (None, "zlib"):
                path = tmp_path / f"{samples.dtype} {samples.ndim} {compression}.tif"
                tifffile.imwrite(path, samples, extratags=tag, compression=compression)
                np.testing.assert_array_equal(
                    grey(read_scan(path)), grey(upright(levels)), path.name
                )


def preview_first(path, subifds=1, **options):
    with tifffile.TiffWriter(path) as file:
        file.write(channels(EIGHT[::4, ::4], 3), subfiletype=1, subifds=subifds)
        file.write(SIXTEEN, **options)


def test_previews_are_not_pages(tmp_path):
    for subifds in (None, 1):
        preview_first(tmp_path / "a.tif", subifds)
        assert_reads_as(tmp_path / "a.tif", SIXTEEN)
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(SIXTEEN)
        file.write(channels(EIGHT[::4, ::4], 3), subfiletype=1)
    assert_reads_as(tmp_path / "a.tif", SIXTEEN)
    photo = Image.fromarray(EIGHT).convert("RGB")
    photo.save(
        tmp_path / "a.jpg", "MPO", save_all=True, append_images=[photo.reduce(4)], quality=100
    )
    np.testing.assert_allclose(read_scan(tmp_path / "a.jpg"), EIGHT, atol=2)


def test_a_raw_file_is_refused_though_it_begins_as_an_image(tmp_path):
    tifffile.imwrite(tmp_path / "a.CR2", EIGHT)
    with pytest.raises(CdplabError, match="raw file"):
        read_scan(tmp_path / "a.CR2")


@pytest.mark.usefixtures("_either_route")
@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".bmp", ".webp"])
def test_a_file_cut_short_is_refused(suffix, tmp_path):
    path = tmp_path / f"cut{suffix}"
    deep = [SIXTEEN, channels(SIXTEEN, 3)] if suffix in (".png", ".tif") else []
    for samples in (EIGHT, channels(EIGHT, 3), *deep):
        (tifffile if suffix == ".tif" else cv2).imwrite(str(path), samples)
        whole = path.read_bytes()
        for share in (0, 0.005, 0.05, 0.5, 0.9):
            path.write_bytes(whole[: int(share * len(whole))])
            with pytest.raises(CdplabError, match=f"cut{suffix} can't be read"):
                read_scan(path)


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "directory"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("<svg/>"), "not PNG, TIFF"),
        (lambda path: tifffile.imwrite(path, EIGHT, extratags=DNG), "raw file"),
        (lambda path: preview_first(path, photometric="cfa"), "raw file"),
        (lambda path: tifffile.imwrite(path, EIGHT, photometric="depth_map"), "rare kind"),
        (lambda path: tifffile.imwrite(path, np.stack([EIGHT] * 2)), "several pages"),
        (lambda path: tifffile.imwrite(path, EIGHT / np.float32(7)), "which is white"),
        (lambda path: tifffile.imwrite(path, EIGHT * np.float32("nan")), "which is white"),
        (lambda path: png(path, SIXTEEN, size=(30000, 30000)), "limit is 700 million"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(write, expected, tmp_path):
    write(tmp_path / "scan.tif")
    with pytest.raises(CdplabError, match=rf"scan\.tif.*{expected}"):
        read_scan(tmp_path / "scan.tif")


@pytest.mark.usefixtures("_either_route")
@pytest.mark.parametrize("levels", [EIGHT, SIXTEEN], ids=["8", "16"])
@pytest.mark.parametrize("colours", [1, 3])
def test_damage_within_a_compressed_tiff_is_refused(levels, colours, tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, channels(levels, colours).squeeze(), compression="zlib", rowsperstrip=8)
    with tifffile.TiffFile(path) as file, path.open("r+b") as raw:
        raw.seek(file.pages[0].dataoffsets[2])
        raw.write(bytes(20))
    with pytest.raises(CdplabError, match="damaged"):
        read_scan(path)


def test_pillows_limit_is_lifted_only_while_reading(tmp_path, monkeypatch):
    Image.fromarray(EIGHT).save(tmp_path / "a.tif")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert_reads_as(tmp_path / "a.tif", EIGHT)
    assert Image.MAX_IMAGE_PIXELS == 100
    assert image_files.MAX_PIXELS > (210 / 25.4 * 2400) * (297 / 25.4 * 2400)


def test_a_large_scan_makes_no_large_temporary_array(tmp_path):
    levels = np.resize(SIXTEEN >> 4, (4000, 5000))
    tifffile.imwrite(tmp_path / "a.tif", levels, photometric="miniswhite")
    tracemalloc.start()
    read_scan(tmp_path / "a.tif")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * levels.nbytes
