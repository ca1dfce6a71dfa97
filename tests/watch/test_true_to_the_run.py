"""The page shows what the run does, and no slip loses the run. All tests share one tab."""

import http.server
import re
import shlex
import threading

import numpy as np
import pytest

import hookprop

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def page(browser):
    page, faults = browser.new_page(viewport={"width": 1280, "height": 600}), []
    page.on("pageerror", lambda fault: faults.append(fault))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def show(page, watch):
    def show(scenario, **settings):
        client = watch(scenario, **settings)
        page.goto(client.address + "#100%")  # No tab has this name, which cannot even be decoded.
        page.wait_for_selector("body[data-frame]")
        return client

    yield show
    page.goto("about:blank")  # It would go on asking a server that has closed.


def says(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)


def press(page, selector):
    page.dispatch_event(selector, "click")  # A real click waits for several painted frames.


def enter(page, name, text):
    page.fill(f"[name={name}]", text)
    page.keyboard.press("Enter")


def test_own_inputs_are_named_and_in_the_users_units(page, show):
    client = show("weather", epochs=1, today="-3,75,1008")
    expect(page.get_by_label("pressure", exact=True)).to_have_value("1008")
    client.order("step-cycle")
    for name, reading in {"temperature": "16", "humidity": "74", "pressure": "1011"}.items():
        page.get_by_label(name, exact=True).fill(reading)
    rain = hookprop.run("weather", seeds=1, epochs=1).results["rain"][0]
    says(page, "#answer", f"rain{round(rain, 2):g}")
    says(page, "#pad", "humidity")


def test_a_plane_keeps_the_users_units_and_a_race_says_when_it_is_outdated(page, show):
    def points(left):
        first, second = ([n for i in range(6) for n in (x + i, 40 + 3 * i)] for x in (left, 80))
        return f"drawn({first=}, {second=})"

    client = show("spirals", dataset=points(60), hidden=2)
    axes = re.findall(r"from (\d+) to (\d+)", page.get_attribute("#boundary", "aria-label"))
    assert np.array(axes, float) == pytest.approx(np.array([[57, 88], [38, 57]]), abs=5)
    box = page.get_by_label("x1", exact=True)
    expect(box).to_have_value(re.compile(r"^7\d$"))
    box.fill("62.5")
    client.until(lambda frame: frame["stage"]["drawing"])
    client.order("race", {"setting": "lr", "first": 1, "second": 2, "seeds": 2, "cycles": 1})
    page.focus("#step")
    press(page, "#tabs :text-is('race')")
    says(page, "#race-note", "Line: the page's seed")
    settings = {"dataset": points(10), "hidden": 2, "lr": 0.5}
    client.order("reset", {"scenario": "spirals", "settings": settings})
    says(page, "#race-note", "before your change to dataset. ")
    expect(page.locator("#race-first")).to_have_value("0.5")
    expect(box).to_have_value("62.5")


def test_the_inputs_that_were_set_flow_through_the_network(page, show):
    show("shoes")
    says(page, "#total", "sum = −1.000")
    enter(page, "inputs", "1, 0, 1")
    says(page, "#total", "sum = 3.000")
    says(page, "#pattern-title", "pattern 6 of 8")
    says(page, "#neuron", "Neuron 0 of layer 0")


def test_no_slip_in_the_form_loses_the_run(page, show):
    show("spirals")
    page.focus("#scenario")
    page.keyboard.press("s")
    says(page, "#steps", "1")
    lr, activation = (page.input_value(f"[name={name}]") for name in ("lr", "activation"))
    enter(page, "lr", "fast")
    says(page, "#message", "must be a number")
    enter(page, "lr", f"{lr}0")
    expect(page.locator("#notice")).to_be_hidden()

    page.select_option("[name=activation]", label="a formula…")
    enter(page, "lr", "0.123")
    says(page, "#message", "The box for activation is empty")
    enter(page, "lr", lr)
    enter(page, "activation-typed", "sqrt(x)")
    says(page, "#message", "'sqrt(x)' is nan")
    enter(page, "activation-typed", "")
    says(page, "#message", "The box for activation is empty")
    page.select_option("[name=activation]", activation)
    press(page, "#step")
    expect(page.locator("#steps")).to_have_text("2")
    expect(page.locator("#scenario")).to_have_value("spirals")


def test_the_cards_follow_an_edit_a_drawing_and_a_step(page, show):
    client = show("ocr")
    press(page, "#step-cycle")
    says(page, "#steps", "36")
    press(page, "#actions button")
    says(page, "#loss-legend", "after your change")
    data = hookprop.Registry().find(hookprop.Dataset, "glyphs")()
    loss = client.networks().evaluate(data.x, np.eye(36), {"loss": "squared_error"})["loss"][0]
    shown = float(page.text_content("#loss-legend div:last-child dd"))
    assert shown == pytest.approx(loss, rel=0.01)

    page.click("#pad canvas")
    says(page, "#largest", "no letter")
    expect(page.locator("#source")).to_have_value("drawing")
    press(page, "#step")
    expect(page.locator("#source")).to_have_value("pattern")
    expect(page.locator("#loss-legend")).not_to_contain_text("after your change")
    says(page, "#error", "loss")


def test_the_tally_and_a_lost_connection(page, show):
    client = show("noisy-autoencoder")
    says(page, "#scores-note", "not memorised")
    press(page, "#step")
    says(page, "#tally", "0 of 1 ")
    press(page, "#step-cycle")
    says(page, "#steps", "72")
    expect(page.locator("#tally")).to_have_text("")

    page.route("**/frame*", lambda route: route.abort())
    client.order("step")
    client.stage_at(73)
    client.order("step")
    says(page, "#message", "does not answer")
    page.unroute("**/frame*")
    expect(page.locator("#notice")).to_be_hidden()
    says(page, "#tally", "0 of 2 ")


def test_skipping_ahead_shows_list_a_being_forgotten(page, show):
    client = show("forgetting", epochs=60)
    says(page, "#stage", "1 of 3")
    press(page, "#skip")
    says(page, "#stage", "2 of 3")
    says(page, "#stage-title", "then list B")
    left = hookprop.run("forgetting", seeds=1, epochs=60).results["a_after_b"][0]
    client.order("speed", 6)
    client.order("run")
    client.stage_at(8 * 60)
    client.order("pause")
    says(page, "#scores-legend", re.compile(f"^{left:g}of list A recalled"))


def test_many_starts_a_dated_figure_and_a_thing_to_try(page, show, own_plugin):
    client = show("xor", passes=400, plugins=[own_plugin])
    press(page, "#skip")
    says(page, "#stage-title", "random starts")
    press(page, "#step-cycle")
    press(page, "#tabs button:text-is('bars')")
    says(page, "#figure-note", "After cycle 1")
    press(page, "#tabs button:text-is('lesson')")
    client.order("speed", 6)
    client.order("run")
    frame = client.until(lambda frame: frame["stage"]["has_ended"])
    passes = hookprop.run("xor", seeds=100, passes=400).results["passes"]
    assert len(set(frame["stage"]["curves"]["other_losses"])) == 99
    says(page, "#starts", f"100 starts, {(passes < 400).sum()} stopped early")

    press(page, "[aria-label='Try it: hidden=4']")
    says(page, "#command", "--seeds 100 --set hidden=4 --set passes=400")
    expect(page.locator("[name=hidden]")).to_have_value("4")


def test_a_thing_to_try_drops_settings_that_do_not_suit_it(page, show):
    show("digits", hidden="max_pool(size=2)")
    press(page, "#tabs button:text-is('lesson')")
    press(page, "[aria-label='Try it: dataset=wine']")
    expect(page.locator("[name=hidden]")).to_have_value("32")
    expect(page.locator("#pad input")).to_have_count(13)  # Named columns are no picture.
    expect(page.locator("#pad input").first).to_have_value(re.compile(r"1[23]"))  # Percent alcohol.


def test_the_address_restores_a_run_and_names_no_file(page, watch):
    client = watch("shoes")
    page.goto(client.address + "?scenario=xor&seed=3&set.lr=0.5")
    says(page, "#command", "xor --seed 3")
    enter(page, "lr", "0.25")
    expect(page.locator("#handout-text")).to_have_value("?scenario=xor&seed=3&set.lr=0.25")
    assert page.url == client.address + "?scenario=xor&seed=3&set.lr=0.25"
    page.goto(client.address + "?scenario=ocr&set.font=font.txt")
    says(page, "#message", "A handout cannot set 'font'")
    says(page, "#command", "lr=0.25")
    page.goto("about:blank")


def test_a_local_notebook_frames_the_page(page):
    class Notebook(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n")
            self.wfile.write(live.html(600).encode())

    with hookprop.watch("xor") as live, http.server.HTTPServer(("127.0.0.1", 0), Notebook) as host:
        threading.Thread(target=host.handle_request, daemon=True).start()
        page.goto(f"http://127.0.0.1:{host.server_port}/")
        frame = page.frame_locator("iframe")
        expect(frame.locator("#steps")).to_have_text("0")
        frame.locator("#step").dispatch_event("click")
        expect(frame.locator("#steps")).to_have_text("1")
        page.goto("about:blank")


def test_built_layers_and_drawn_points_are_in_the_command_and_the_maps(page, show):
    client = show("spirals", hidden="3", frames=0, epochs=2)
    for label in ("Add a layer", "Layer 1, units: one more", "Move layer 1 up"):
        press(page, f"[aria-label='{label}']")
    says(page, "#command", "hidden=5, 3")

    press(page, "button:text-is('Draw your own points')")
    expect(page.locator("#points-train")).to_be_disabled()
    for name, key in (("first", "ArrowUp"), ("second", "ArrowLeft")):
        press(page, f"#points [value={name}]")
        for each in [key, " "] * 5:
            page.dispatch_event("#points-pad", "keydown", {"key": each})
    press(page, "#points-train")
    says(page, "#command", "drawn(first=[50,55,50,60,50,65,50,70,50,75], second=[45,75,40,75,")

    press(page, "#tabs :text-is('units')")
    says(page, "#maps-note", "Before training")
    expect(page.locator("#maps canvas")).to_have_count(5 + 3)
    press(page, "#step-cycle")
    says(page, "#maps-note", "After cycle 1")
    words = shlex.split(page.text_content("#command"))
    settings = dict(word.split("=", 1) for word in words if "=" in word)
    repeated = hookprop.run("spirals", seeds=1, **settings).result
    np.testing.assert_array_equal(repeated.weights[0], client.networks().weights[0])


def type_into(page, selector, text):
    page.fill(selector, text)
    page.keyboard.press("Enter")


def test_phases_write_out_the_lessons_numbers_and_changes_can_be_rewound(page, show):
    client = show("backprop")
    tables = [each for each in hookprop.run("backprop").findings if hasattr(each, "rows")]
    lesson = {row[0]: row[-1].split("= ")[-1] for table in tables[:3] for row in table.rows}
    press(page, "#by-phases")
    for number, name in enumerate(["activation of h1", "activation of out", "out", "h1"], 1):
        press(page, "#step")
        says(page, "#phase", f"Phase {number} of 5")
        says(page, "#total", lesson[name].replace("-", "\N{MINUS SIGN}"))
    press(page, "#step")
    page.select_option("#weight-source", "from x2")
    says(page, "#total", f"= {lesson['x2 to h1']}")
    expect(page.locator("#steps")).to_have_text("1")
    press(page, "#by-phases")
    expect(page.locator("#phase")).to_be_hidden()

    page.fill("#weight", "2")
    page.click(
        "#network", position={"x": page.locator("#network").bounding_box()["width"] - 5, "y": 5}
    )
    says(page, "#neuron", "(output)")  # The number was typed for the neuron before.
    page.press("#network", "ArrowLeft")
    page.select_option("#weight-source", "from x2")
    says(page, "#terms", "2.0004.000")
    type_into(page, "#live-lr", "0")
    says(page, "#command-note", "without your changes to the learning rate and the weights")
    press(page, "#silence")
    says(page, "#silence", "Wake")
    press(page, "#step-cycle")
    says(page, "#steps", "2")
    weights = client.networks().weights
    assert (weights[0][0, 1, 0], weights[1][0, 0, 0]) == (2, 0)

    type_into(page, "#rewind-cycle", "1")
    says(page, "#command-note", "repeats this run to the end of cycle 1")
    assert f"{float(page.input_value('#weight')):.4f}" == lesson["x2 to h1"]
    expect(page.locator("#live-lr")).to_have_value("0.5")


def test_a_race_shows_what_the_two_commands_would_give(page, show):
    client = show("backprop", epochs=3)
    press(page, "#tabs button:text-is('race')")
    type_into(page, "#race-second", "fast")
    says(page, "#message", "lr")
    type_into(page, "#race-second", "5")
    for side, lr in enumerate([0.5, 5], 1):
        loss = hookprop.run("backprop", epochs=3, lr=lr).result.history["loss"][0, -1]
        says(page, f"#lanes section:nth-child({side})", f"lr={lr}Cycle 3, seed 0: {loss:.3g}.")
    assert client.stage_at(0)["cycle"] == 0
