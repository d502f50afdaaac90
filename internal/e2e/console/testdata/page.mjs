// Opens the console for tests. The Go tests say where it is.
import assert from "node:assert/strict";
import { join } from "node:path";
import { chromium } from "playwright-core";

export const { TEST_ADMIN: url, TEST_TOKEN: token } = process.env;

export function shoot(page, title) {
  return page.screenshot({ path: join(process.env.TEST_SCREENSHOTS, `console-${title}.png`) });
}

/** Runs test on the page. No script may fail or show a dialog, the policy may not be broken, and no URL may hold the token or lead elsewhere. */
export async function withConsole(test) {
  const browser = await chromium.launch({ executablePath: process.env.TEST_CHROMIUM });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const faults = [];
  page.setDefaultTimeout(90_000);
  page.on("console", (message) => message.type() === "error" && !message.text().startsWith("Failed to load resource") && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("dialog", (dialog) => faults.push(`a script said ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => (request.url().includes(token) || !request.url().startsWith(url)) && faults.push(request.url()));
  page.on("framenavigated", (frame) => frame.url().includes(token) && faults.push(frame.url()));
  try {
    await page.goto(url);
    await test(page, browser);
    assert.deepEqual(faults, []);
  } catch (error) {
    await shoot(page, "failure");
    throw new Error(`the faults are ${JSON.stringify(faults)}, and the page says:\n${await page.innerText("body")}`, { cause: error });
  } finally {
    await browser.close();
  }
}

export async function signIn(page, shown = token) {
  await page.getByLabel("Your name").fill("Zoë");
  await page.getByLabel("Admin token").fill(shown);
  await page.keyboard.press("Enter");
}

export async function visit(page, view) {
  await page.getByRole("navigation", { name: "Views" }).getByRole("link", { name: view }).click();
  await page.getByRole("heading", { level: 1, name: view, exact: true }).waitFor();
}

/** Waits until the view shows the text, letter for letter. */
export function sees(page, text) {
  return page.locator("main").getByText(text).first().waitFor();
}

export function row(page, ...texts) {
  return texts.reduce((rows, hasText) => rows.filter({ hasText }), page.locator("tbody tr"));
}

/** Fills the open dialog's fields by their labels, and confirms it. */
export async function confirm(page, verb, fields = {}) {
  const dialog = page.getByRole("dialog");
  for (const [name, text] of Object.entries(fields)) await dialog.getByRole("textbox", { name }).fill(text);
  await dialog.getByRole("button", { name: verb, exact: true }).click();
}

export function closed(page) {
  return page.getByRole("dialog").waitFor({ state: "hidden" });
}
