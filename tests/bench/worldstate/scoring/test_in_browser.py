import pytest
from markdown_it import MarkdownIt
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from support import wait_for

NAME = "<script>"
ATTACK = "</script><script>window.owned=1</script><img src=x onerror='window.owned=1'>\"'<!-- {{ 7*7 }} [a](b) |"
COLOURS = """
return [...arguments[0].querySelectorAll("video")].map((video) => {
  const pen = document.createElement("canvas").getContext("2d");
  pen.drawImage(video, 0, 0, 1, 1);
  const [red, , blue] = pen.getImageData(0, 0, 1, 1).data;
  return red > blue + 99 ? "red" : blue > red + 99 ? "blue" : "grey";
});
"""


@pytest.fixture
def run(bench):
    bench.case(NAME, family=ATTACK, theme=ATTACK, red=f"all is red {ATTACK.replace('{{ 7*7 }}', '')}")
    run = bench.run("<i>run", "a+b- b-b+")
    bench.verdict(run, f"{NAME}-B", "b-", {"evidence": ATTACK}, judge=ATTACK)
    (run / "prompts").mkdir()
    (run / "prompts" / f"{NAME}-B.txt").write_text(f"```\n{ATTACK}")
    return run


def find(within, selector):
    return within.find_element("css selector", selector)


def assert_clean(browser, scripts=1):
    """Nothing became markup, no script failed, and nothing fell foul of the page's policy."""
    found = "return [window.owned, document.scripts.length, document.images.length]"
    assert browser.execute_script(found) == [None, scripts, 0]
    assert browser.get_log("browser") == []


def test_the_report_plays_twins_together_and_filters_them(browser, bench, run):
    bench.film(run)
    bench.call("score", run)
    browser.get((run / "report.html").as_uri())
    card = find(browser, ".case")
    assert find(card, "h3").text.startswith(NAME)
    assert find(card, ".twin:last-child blockquote").text == ATTACK
    assert find(card, "pre").get_property("textContent") == f"```\n{ATTACK}"

    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", card)
    find(card, "button").click()
    wait_for(lambda: browser.execute_script(COLOURS, card) == ["red", "blue"])
    find(card, "input").send_keys(Keys.HOME, Keys.PAGE_UP * 5)
    wait_for(lambda: browser.execute_script(COLOURS, card) == ["grey", "grey"])
    one, other = (video.get_property("currentTime") for video in card.find_elements("tag name", "video"))
    assert one == other > 0.2
    assert find(card, "button").text == "Play"

    def shown():
        return browser.execute_script("return [...document.querySelectorAll('.case')].map((card) => !card.hidden)")

    Select(find(browser, "#theme")).select_by_index(1)
    assert shown() == [True, False]
    Select(find(browser, "#theme")).select_by_index(0)
    Select(find(browser, "#result")).select_by_value("pair-same")
    assert shown() == [False, True]
    find(browser, "#search").send_keys("OWNED")
    assert find(browser, "#count").text == "0 of 2 shown"
    assert_clean(browser)


def test_pages_with_no_clips_keep_text_as_text_and_let_no_other_script_run(browser, bench, run):
    bench.call("score", run)
    bench.call("compare", run, f"<img src>={bench.run('other', 'a+b+ a+b+')}", "--out", run)
    for page, words in ("report.html", "2 of 2 shown"), ("comparison.html", "<img src> against <i>run"):
        browser.get((run / page).as_uri())
        text = browser.execute_script("return document.body.innerText")
        assert words in text
        assert ATTACK in text
        assert_clean(browser)
    for name in ("report.md", "FAILURES.md", "comparison.md"):
        html = MarkdownIt().enable("table").render((run / name).read_text(encoding="utf-8"))
        assert "&lt;script&gt;" in html
        assert not any(tag in html for tag in ("<script", "<img", "<a ", "<i>", "<!--"))

    page = run / "comparison.html"
    page.write_text(page.read_text("utf-8").replace("<main>", "<main><script>window.owned=1</script>"), "utf-8")
    browser.refresh()
    assert browser.execute_script("return window.owned") is None
    assert "Content Security Policy" in browser.get_log("browser")[0]["message"]


def test_a_person_rates_by_keyboard_and_mouse_comes_back_and_exports(browser, bench, run):
    bench.film(run, frames=3)
    bench.call("rate", run, "--only", NAME)
    (downloads := bench.folder / "downloads").mkdir()
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})
    browser.get((run / "rate.html").as_uri())
    find(browser, "#rater").send_keys("Zoë <b>", Keys.ENTER)

    def ending():
        screen = find(browser, "#screen")
        return wait_for(lambda: "grey" not in (seen := browser.execute_script(COLOURS, screen)) and seen)

    def rate_clip():
        [colour], (_, outcome, *moments) = ending(), (q.text for q in browser.find_elements("class name", "question"))
        assert "<img src=x" in outcome
        keys = ["1" if f"is {colour}" in text else "2" for text in (outcome.split("\n")[1], *moments)]
        ActionChains(browser).send_keys("1", *keys, Keys.ENTER).perform()

    rate_clip()
    browser.refresh()
    find(browser, "#start").click()
    assert (find(browser, "#place").text, find(browser, "#done").text) == ("Screen 2 of 3", "1 done")
    rate_clip()
    assert sorted(ending()) == ["blue", "red"]
    browser.find_element("xpath", "//button[contains(., 'different')]").click()
    assert find(browser, "#finished").is_displayed()
    find(browser, "#export").click()
    [export] = wait_for(lambda: list(downloads.glob("*.json")))
    assert_clean(browser, scripts=2)

    # The judge saw the forbidden ending in twin B, where there is none.
    rated = bench.json("agreement", run, export)["by_rater"]["Zoë <b>"]
    agreed = {topic: each["agreed"]["rate"] for topic, each in rated.items()}
    assert agreed == {"outcome": 1, "counter": 0.5, "strict": 0.5, "action": 1, "pair": 1}
    assert (rated["counter"]["kappa"], rated["action"]["kappa"]) == (0, None)
