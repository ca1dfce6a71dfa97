// Canvases and colours. The palette is Okabe and Ito's, as in the figures.

export const INK = "#17324a", SOFT = "#586b7c", LINE = "#d9e1e8", HIGHLIGHT = "#e69f00";
export const BLUE = [0, 114, 178], ORANGE = [213, 94, 0];
export const PALETTE = [
  BLUE, ORANGE, [0, 158, 115], [230, 159, 0], [204, 121, 167], [86, 180, 233], [0, 0, 0], [153, 153, 153],
];
const SMALLEST_REM = 13; // Pixels, as in layout.css with the browser's usual font.

export const clamp = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value || 0));
export const paler = (colour, strength) => colour.map((part) => 255 + (part - 255) * clamp(strength));
export const css = (colour, opacity = 1) => `rgb(${colour.join(" ")} / ${opacity})`;
export const signColour = (value) => (value < 0 ? ORANGE : BLUE);

/** A diagram's labels and marks grow with the text around it. A tile is measured in CSS pixels. */
const zoomOf = (canvas) => (canvas.matches(".canvas-box *") ? parseFloat(getComputedStyle(canvas).fontSize) / SMALLEST_REM : 1);

/** Where the pointer is, in the units of the canvas's surface. */
export const pointerAt = ({ target, offsetX, offsetY }) => [offsetX / zoomOf(target), offsetY / zoomOf(target)];

/** A cleared context that is sharp on any screen, and its size. */
export function surface(canvas) {
  const { clientWidth, clientHeight } = canvas, zoom = zoomOf(canvas);
  canvas.width = clientWidth * devicePixelRatio;
  canvas.height = clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(zoom * devicePixelRatio, zoom * devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  return { pen, width: clientWidth / zoom, height: clientHeight / zoom };
}

export function label(pen, text, x, y, align = "center", colour = SOFT) {
  Object.assign(pen, { textAlign: align, fillStyle: colour });
  pen.fillText(text, x, y);
}

export function disc(pen, x, y, radius, fill, stroke, lineWidth = 1) {
  Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth });
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
}

export function unpack(text, Type) {
  const characters = atob(text), bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Type(bytes.buffer);
}
