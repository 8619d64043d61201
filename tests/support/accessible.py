"""Whether a page can be used with a screen reader, by keyboard and on a phone."""

from axe_playwright_python.base import AXE_SCRIPT

PHONE = {"width": 360, "height": 740}
# Preloading copies the stylesheet into a <style>, which the CSP forbids. Only rules for media need it.
AXE = """async () => (await axe.run({resultTypes: ["violations"], preload: false})).violations.flatMap(
    rule => rule.nodes.map(node => `${rule.id}: ${node.html.slice(0, 150)}: ${node.failureSummary}`))"""
# A page that is out of sight does not replace its live parts.
BEGIN = """() => {
    Object.defineProperty(document, "hidden", {value: true, configurable: true})
    window.before = {focused: document.activeElement, left: scrollX, top: scrollY} }"""
END = """() => { delete document.hidden; document.activeElement.blur()
    before.focused.focus({preventScroll: true}); scrollTo(before.left, before.top) }"""
TOO_WIDE = """() => [document.documentElement, ...document.querySelectorAll("dialog[open]")]
    .filter(each => each.scrollWidth > each.clientWidth)
    .map(each => `${each.localName} scrolls sideways: it is ${each.scrollWidth} pixels wide`)"""
START_WALK = """() => {
    const kinds = "a[href], button, input, select, textarea, summary, [tabindex]:not([tabindex='-1'])"
    const all = [...(document.querySelector(":modal") ?? document).querySelectorAll(kinds)].filter(each =>
        each.checkVisibility({visibilityProperty: true}) && !each.matches(":disabled, [inert], [inert] *"))
    // Tab stops once in a group of radio buttons.
    const stop = each => each.type === "radio" && all.find(other => other.name === each.name) || each
    const [seen, wrong, ending] = [new Set(), [], new AbortController()]
    const named = each => each.outerHTML.slice(0, 150)
    addEventListener("focusin", ({target}) => {
        const [style, box] = [getComputedStyle(target), target.getBoundingClientRect()]
        const hasRing = style.outlineStyle !== "none" && parseFloat(style.outlineWidth) > 0
        if (!hasRing || box.width < 2 || box.right + scrollX <= 0 || style.opacity === "0")
            wrong.push(`the focus does not show on ${named(target)}`)
        walk.isRound ||= seen.size > 1 && target === all[0]
        seen.add(stop(target))
    }, {signal: ending.signal})
    window.walk = {
        isOver: () => walk.isRound || document.activeElement === document.body || !document.hasFocus(),
        end() {
            ending.abort()
            const missed = all.filter(each => each.isConnected && !seen.has(stop(each)))
            return [...wrong, ...missed.map(each => `Tab does not reach ${named(each)}`)]
        },
    }
    document.activeElement.blur()
    all[0]?.focus({focusVisible: true})
    return all.length }"""
# A date has several stops, and so does anything that scrolls.
SPARE_STOPS = 30


def require_accessible(page):
    """Judges the page as it stands, or its open dialog. The window and the focus are put back."""
    size = page.viewport_size
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    page.evaluate(BEGIN)
    try:
        wrong = page.evaluate(AXE) + _faults_by_keyboard(page)
        page.set_viewport_size(PHONE)
        page.emulate_media(color_scheme="dark")
        wrong += [f"on a phone, in the dark: {each}" for each in page.evaluate(AXE) + page.evaluate(TOO_WIDE)]
    finally:
        page.emulate_media(color_scheme="light")
        page.set_viewport_size(size)
        page.evaluate(END)
    assert not wrong, "\n".join([page.url, *wrong])


def _faults_by_keyboard(page):
    controls = page.evaluate(START_WALK)
    for _ in range(controls):
        page.keyboard.press("Tab")
    for _ in range(SPARE_STOPS):
        if controls < 2 or page.evaluate("walk.isOver()"):
            return page.evaluate("walk.end()")
        page.keyboard.press("Tab")
    trap = page.evaluate("document.activeElement.outerHTML.slice(0, 150)")
    return [f"Tab is trapped at {trap}", *page.evaluate("walk.end()")]
