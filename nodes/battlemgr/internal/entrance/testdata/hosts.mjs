// The page of hosts shows a server's name as text, and resumes a drained one.
// The URL is the admin port's, with the token after the #.

import { screenshot, url, withBrowser } from "../../../../battle/internal/fleet/testdata/browser.mjs";

const [admin, password] = url.split("#");

await withBrowser(async (context) => {
  const operator = await context.browser().newContext({ httpCredentials: { username: "any", password }, viewport: { width: 1000, height: 400 } });
  const page = await operator.newPage();
  await page.goto(admin);
  await page.getByText("b<i>").waitFor();
  await screenshot(page, "hosts");
  await page.getByRole("button", { name: "Resume" }).click();
  await page.locator(".idle").waitFor();
});
