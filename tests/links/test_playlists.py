import pytest

from warcsieve import links
from warcsieve.errors import LimitExceeded

HLS, DASH = "application/x-mpegurl", "application/dash+xml"
MASTER = """#EXTM3U
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="de",URI="de.m3u8"
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="en",DEFAULT=YES,URI="en.m3u8"
#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="en",URI="subs.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=100,RESOLUTION=640x360
low.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=500,CODECS="a,b",RESOLUTION=1920x1080,AUDIO="a",SUBTITLES="s"
hd.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=900,RESOLUTION=3840x2160
uhd.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=bad
bad.m3u8
#EXT-X-I-FRAME-STREAM-INF:BANDWIDTH=9,URI="frames.m3u8"
"""


def manifest(sets, seconds="PT5S"):
    return (
        f'<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" mediaPresentationDuration="{seconds}">'
        f"<Period>{sets}</Period></MPD>"
    )


NUMBERED = """<BaseURL>/v/</BaseURL><AdaptationSet mimeType="video/mp4">
    <SegmentTemplate timescale="10" duration="20" startNumber="1"
        initialization="$RepresentationID$/i.mp4"
        media="$RepresentationID$/$Number%02d$.m4s"/>
    <Representation id="lo" bandwidth="1"/><Representation id="hi" bandwidth="2"/>
    </AdaptationSet>"""
TIMED = """<AdaptationSet contentType="audio"><Representation id="a" bandwidth="1">
    <SegmentTemplate media="t$Time$"><SegmentTimeline><S t="0" d="1" r="1"/><S d="2" r="-1"/>
    </SegmentTimeline></SegmentTemplate></Representation></AdaptationSet>"""
WHOLE = """<AdaptationSet mimeType="text/vtt"><Representation id="s" bandwidth="1">
    <BaseURL>en.vtt</BaseURL></Representation></AdaptationSet>"""
LISTED = """<AdaptationSet><Representation id="l" bandwidth="1"><BaseURL>d/</BaseURL><SegmentList>
    <Initialization sourceURL="i"/><SegmentURL media="1"/></SegmentList></Representation>
    </AdaptationSet>"""


def references(text, kind):
    return " ".join(target.text for target in links.scan(text.encode(), kind).targets)


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        (MASTER, HLS, "hd.m3u8 en.m3u8 subs.m3u8"),
        (
            '#EXT-X-KEY:METHOD=AES-128,URI="k"\r\n#EXT-X-MAP:URI="i"\r\n#EXTINF:1,\r\n0.ts',
            HLS,
            "k i 0.ts",
        ),
        ("\ufeff# songs\n\né.mp3\nrtsp://h/live\n", HLS, "é.mp3"),
        (manifest(NUMBERED), DASH, "/v/hi/i.mp4 /v/hi/01.m4s /v/hi/02.m4s /v/hi/03.m4s"),
        (manifest(TIMED + TIMED.replace("t$", "other$") + WHOLE), DASH, "t0 t1 t2 t4 en.vtt"),
        (manifest(LISTED), DASH, "d/i d/1"),
        (manifest(TIMED.replace('d="1"', 'd="0"')), DASH, ""),
        ('<!DOCTYPE MPD [<!ENTITY a "b">]>' + manifest(WHOLE), DASH, ""),
        ("<MPD", DASH, ""),
    ],
)
def test_one_rendition_is_found(text, kind, expected):
    assert references(text, kind) == expected


def test_an_endless_template_is_refused():
    endless = manifest(NUMBERED.replace("/v/", "/v" * 5000 + "/"), "P99999D")
    with pytest.raises(LimitExceeded, match="too many segments"):
        references(endless, DASH)


def test_a_local_master_lists_only_what_is_there():
    held = {"hd.m3u8": "1.m3u8", "en.m3u8": "2.m3u8"}
    lines = MASTER.splitlines()
    local = links.local_playlist(MASTER.encode(), HLS, held.get).decode().splitlines()
    assert local == [lines[0], lines[2].replace("en.m3u8", "2.m3u8"), lines[6], "1.m3u8"]
    assert links.local_playlist(MASTER.encode(), HLS, {}.get).decode() == MASTER


@pytest.mark.parametrize("sets", [NUMBERED, TIMED + WHOLE, LISTED])
def test_a_local_manifest_names_the_local_files(sets):
    held = {name: f"file{n}" for n, name in enumerate(references(manifest(sets), DASH).split())}
    local = links.local_playlist(manifest(sets).encode(), DASH, held.get).decode()
    assert references(local, DASH).split() == list(held.values())
    assert 'id="lo"' not in local
    assert "startNumber" not in local
