import re
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image, ImageChops

from annotator.browser.capture import capture_page
from annotator.browser.contexts import fenced_browser
from annotator.browser.snapshot.drawn_elements import drawn_element
from annotator.browser.snapshot.snapshot import take_snapshot
from benchmarks.browser_recall import SPY, recall
from foreclick_gate import launch
from foreclick_gate.fence import Fence
from foreclick_gate.masking import Secrets
from projects.errors import BadInput

pytestmark = pytest.mark.usefixtures("shared_driver")

WIDGETS = (Path(__file__).parents[1] / "hard/widgets.html").read_text(encoding="utf-8")
RED = "all: unset; display: block; width: 80px; height: 40px; background: #f00; color: #f00"


async def snap(page, **options):
    return await take_snapshot(page, await page.context.new_cdp_session(page), Secrets(), **options)


def assert_box_is_the_red(snapshot):
    red, green, _ = Image.open(BytesIO(snapshot.screenshot)).convert("RGB").split()
    painted = ImageChops.subtract(red, green).point(lambda level: level > 128).getbbox()
    x, y, width, height = next(e.box for e in snapshot.elements if e.name == "Red")
    assert painted == pytest.approx((x, y, x + width, y + height), abs=2)


async def test_every_kind_of_widget_is_found_and_named_and_nothing_else(site):
    framed = ["sandboxed", "object", "lazy"]
    site.pages = {f"/{name}": f"<button>{name}</button>" for name in [*framed, "unseen"]}
    site.pages["/"] = WIDGETS
    snapshot, _ = await capture_page(site.url, Fence({site.host}))
    expected = [name for _, name in re.findall(r"data-is=(['\"])(.*?)\1", WIDGETS)]
    assert sorted(e.name for e in snapshot.elements) == sorted(expected + framed)
    found = {element.name: element for element in snapshot.elements}
    assert [name for name in found if found[name].covered] == ["Covered far down"]
    assert {name for name in found if not found[name].in_view} == {"Far right", "Scrolled past"}
    assert found["Off by fieldset"].disabled
    assert (found["Hover menu"].operation, found["Dark mode"].role) == ("hover", "switch")
    assert found["East"].box[2:] == [40, 40]


async def test_all_that_an_independent_count_sees_in_oscar_is_found(oscar):
    async with fenced_browser(Fence({oscar.removeprefix("http://")})) as (context, _):
        await context.add_init_script(SPY)
        page = await context.new_page()
        for path in ("/catalogue/", "/accounts/login/"):
            await page.goto(oscar + path)
            counted, missed, _ = await recall(page)
            assert counted > 10
            assert missed == []


async def test_boxes_match_on_a_page_that_keeps_moving_and_it_moves_on(site):
    red = f'<button id=b style="{RED}; position: absolute">Red</button>'
    step = "b.style.left = (window.n = (window.n ?? 0) + 17) % 200 + 'px'"
    site.pages = {
        "/frames": f"{red}<script>(go = () => {{ {step}; requestAnimationFrame(go) }})()</script>",
        "/timer": f"{red}<script>(function go() {{ {step}; setTimeout(go, 5) }})()</script>",
        "/css": f"{red}<style>#b {{animation: go .3s linear infinite !important}}"
        "@keyframes go {to {transform: translate(200px)}}</style>"
        "<script>n = 0; setInterval(() => n++, 5)</script>",
    }
    other = f"localhost:{site.server_port}"
    async with fenced_browser(Fence({site.host, other})) as (context, _):
        page = await context.new_page()
        for path in list(site.pages):
            site.pages["/outer"] = f"<iframe src=http://{other}{path}></iframe>"
            for address in (path, "/outer"):
                await page.goto(site.url + address)
                await page.frames[-1].wait_for_function("n > 100")
                assert_box_is_the_red(await snap(page, whole_page=address == "/outer"))
                moved = await page.frames[-1].evaluate("n")
                await page.frames[-1].wait_for_function(f"n > {moved + 40}")


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ([], {"device_scale_factor": 2}),
        (
            [],
            {
                "device_scale_factor": 3,
                "is_mobile": True,
                "viewport": {"width": 390, "height": 700},
            },
        ),
        (["--force-device-scale-factor=2"], {"viewport": None, "no_viewport": True}),
    ],
    ids=["emulated", "phone", "screen"],
)
async def test_boxes_are_the_screenshots_pixels_at_any_density(
    site, monkeypatch, arguments, options
):
    monkeypatch.setattr(launch, "FENCED_ARGS", launch.FENCED_ARGS + arguments)
    site.pages["/"] = "<iframe src=/in style='margin: 1900px 100px; border: 9px solid'></iframe>"
    site.pages["/in"] = f'<button style="{RED}">Red</button>'
    async with fenced_browser(Fence({site.host}), **options) as (context, _):
        page = await context.new_page()
        await page.goto(site.url)
        await page.evaluate("scrollTo(0, 1800)")
        for whole in (False, True):
            snapshot = await snap(page, whole_page=whole)
            assert_box_is_the_red(snapshot)
            assert not snapshot.elements[0].covered


async def test_boxes_match_on_very_tall_and_right_to_left_pages(site):
    red = f'<button style="{RED}">Red</button>'
    site.pages["/tall"] = f"<div style='height: 40000px'></div>{red}"
    site.pages["/wide"] = f"<html dir=rtl><div style='width: 900px; height: 50px'></div>{red}"
    site.pages["/screens"] = f"<div style='height: 150vh'></div>{red}<div style='height: 90vh'>"
    async with fenced_browser(Fence({site.host}), (400, 600), scrollbars=True) as (context, _):
        page = await context.new_page()
        for path in ("/tall", "/screens", "/wide"):
            await page.goto(site.url + path)
            await page.evaluate("document.querySelector('button').scrollIntoView()")
            assert_box_is_the_red(await snap(page))
        assert_box_is_the_red(await snap(page, whole_page=True))
    other = f"localhost:{site.server_port}"
    site.pages["/framed"] = f"""<div style='height: 3000px'></div>
    <iframe src=http://{other}/low height=900></iframe>"""
    site.pages["/low"] = f"<div style='height: 700px'></div>{red}"
    async with fenced_browser(Fence({site.host, other}), (400, 600)) as (context, _):
        page = await context.new_page()
        for path in ("/tall", "/screens", "/framed"):
            await page.goto(site.url + path)
            assert_box_is_the_red(await snap(page, whole_page=True))


async def test_look_alikes_share_a_group_and_anything_can_be_picked(site):
    forms = [f"<form action=/cart/{n}><button>Add</button></form>" for n in (1, "mug", "tent")]
    site.pages["/"] = (
        f"{''.join(forms)}<form action=/friends/1><button>Add</button></form>"
        "<p style='position: absolute; left: 300px; top: 100px; margin: 0'>Only text</p>"
        "<div style='height: 2000px'></div>"
    )
    async with fenced_browser(Fence({site.host})) as (context, _):
        page = await context.new_page()
        await page.goto(site.url)
        snapshot = await snap(page)
        await page.evaluate("scrollTo(0, 31)")
        scrolled = await snap(page)
    first, second, third, other = snapshot.elements
    assert first.group == second.group == third.group != other.group
    assert [e.key for e in scrolled.elements] == [second.key, third.key, other.key]
    assert "Only text" in [other.name for other in snapshot.others]
    assert drawn_element(snapshot, [290, 90, 5000, 50]).box == [290, 90, 990, 50]
    assert drawn_element(snapshot, [290, 90, 100, 50]).name == "Only text"
    for box in ([2000, 0, 5, 5], [0, 0, 0, 0], [0, 0, float("nan"), 5], [1]):
        with pytest.raises(BadInput, match="not on the screenshot"):
            drawn_element(snapshot, box)
