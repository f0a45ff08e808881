/**
 * Drives VS Code in Chromium for the Go tests in adapter/internal/test/e2e.
 *
 * Usage: node driver.ts CHROMIUM URL. Each line of stdin is a JSON array of a step's name and its argument;
 * each is answered by a line of JSON with `value` or `error`.
 */
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [executablePath, url] = process.argv.slice(2);
if (!executablePath || !url) {
  throw new Error("usage: node driver.ts CHROMIUM URL");
}

const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const context = await browser.newContext({
  viewport: { width: 1100, height: 1000 },
  permissions: ["clipboard-read", "clipboard-write"],
});
context.setDefaultTimeout(120_000);
const page = await context.newPage();
await page.goto(url);

const visible = (selector: string) => page.locator(selector).filter({ visible: true });

const steps: Record<string, (argument: string) => Promise<unknown>> = {
  press: (keys) => page.keyboard.press(keys),
  type: (text) => page.keyboard.type(text),
  paste: (text) => page.keyboard.insertText(text),
  click: (selector) => visible(selector).first().click(),
  // A menu ignores clicks until the pointer has moved over it.
  async choose(selector) {
    const item = visible(selector).first();
    await item.hover({ force: true, position: { x: 30, y: 5 } });
    await item.click();
  },
  // It waits for an idle moment, so that a test which polls does not starve the page.
  async read(selector) {
    await page.evaluate("new Promise((resolve) => requestIdleCallback(resolve, { timeout: 500 }))");
    return (await visible(selector).allInnerTexts()).join("\n").replaceAll("\u00a0", " ");
  },
  clipboard: () => page.evaluate("navigator.clipboard.readText()"),
  async screenshot(path) {
    await page.screenshot({ path });
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, argument] = JSON.parse(line) as [string, string];
  try {
    const step = steps[name];
    if (!step) {
      throw new Error(`unknown step ${name}`);
    }
    console.log(JSON.stringify({ value: await step(argument) }));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
}
await browser.close();
