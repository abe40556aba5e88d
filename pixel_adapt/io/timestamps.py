"""When a frame was taken, from its EXIF or its name."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from PIL import ExifTags, Image

from pixel_adapt.errors import InputError
from pixel_adapt.io.images import open_image

# The year comes first, since 01-02 could be either month. The date may be in the folders' names.
_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_./]?(\d\d)[-_./]?(\d\d)(?:[-_.T ]{0,2}|/[^/\d]*)(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d))?"
    r"(?:[.,]\d+)?([-_ ]?(?:Z|UTC?|GMT)(?![a-z+\d]|-\d\d?(?!\d))|\+\d\d:?\d\d(?!\d))?",
    re.IGNORECASE,
)
# In a day's folder, a name such as 0012 or frame_000123 counts frames.
_COUNTER = re.compile(r"/(\D*\d{4}|\D+00\d{4})$")
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?)(?::?([0-5]\d))?", re.IGNORECASE)


def parse_zone(name: str) -> tzinfo:
    """From a name such as Europe/Berlin, or an offset such as +01:00."""
    with suppress(ValueError, KeyError, OSError):
        if offset := _OFFSET.fullmatch(name := name.strip()):
            return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
        return timezone.utc if name.upper() in ("UTC", "UT", "GMT", "Z") else ZoneInfo(name)
    raise InputError(f"The time zone '{name}' is unknown. Give one such as UTC, +01:00 or Europe/Berlin.")


def time_in_exif(path: Path) -> datetime | None:
    with suppress(InputError, ValueError), open_image(path) as image:
        # PngImageFile.getexif decodes all pixels to look for a late chunk; the base method does not.
        tags = Image.Image.getexif(image).get_ifd(ExifTags.IFD.Exif)
        taken, offset = (
            str(tags.get(tag, "")).strip("\0 ")
            for tag in (ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal)
        )
        time = datetime.strptime(taken, "%Y:%m:%d %H:%M:%S")
        # A camera that does not know its zone may write colons and spaces.
        return time.replace(tzinfo=parse_zone(offset)) if _OFFSET.fullmatch(offset) else time
    return None


def time_in_name(path: Path) -> datetime | None:
    """A match that ends in the file's own name. One that also starts there goes first."""
    for text in (path.stem, "/".join((*path.absolute().parts[-4:-1], path.stem))):
        for match in _IN_NAME.finditer(text):
            *numbers, zone = match.groups()
            year, month, day, hour, minute, second = (int(number or 0) for number in numbers)
            if match.end() > text.rfind("/") and not _COUNTER.search(match[0]):
                with suppress(ValueError):
                    time = datetime(year, month, day, hour, minute, second)
                    return time.replace(tzinfo=parse_zone(zone.strip("-_ "))) if zone else time
    return None
