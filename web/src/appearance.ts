// How the page looks in this browser.

import { remembered } from "./remembered";

export const FONT_SIZES = { min: 14, max: 28 };

export const theme = remembered<"system" | "light" | "dark">("theme", "system", localStorage);
/** Of the story's text, in pixels. */
export const fontSize = remembered("font-size", 18, localStorage);

const { style } = document.documentElement;
theme.subscribe((name) => style.setProperty("color-scheme", name === "system" ? null : name));
fontSize.subscribe((pixels) => style.setProperty("--text-size", `${pixels}px`));
