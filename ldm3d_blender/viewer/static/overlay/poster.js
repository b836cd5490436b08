// A small picture of a stop, which stands in for it while it loads, and lines up with it.

// Degrees from top to bottom. An upright phone gets more, or it would see a narrow slot.
const [FIELD_OF_VIEW, UPRIGHT_FIELD_OF_VIEW] = [70, 95];
// The tangent of half the poster's height, as viewer/survey.py draws it.
const POSTER_TANGENT = 1.1;
const PATIENCE_MILLISECONDS = 1500;

const poster = document.querySelector("#poster");

export function fieldOfView() {
  const width = Math.min(Math.max((innerWidth / innerHeight - 0.5) / 0.7, 0), 1);
  return UPRIGHT_FIELD_OF_VIEW + (FIELD_OF_VIEW - UPRIGHT_FIELD_OF_VIEW) * width * width * (3 - 2 * width);
}

/** Resolves once it shows, has failed, or has been waited for long enough. With no `file`, it goes. */
export function showPoster(file) {
  if (file && poster.onload && poster.getAttribute("src") === file) return;
  poster.classList.remove("shown");
  poster.onload = null;
  if (!file) return;
  poster.style.height = `${(100 * POSTER_TANGENT) / Math.tan((fieldOfView() * Math.PI) / 360)}%`;
  return new Promise((resolve) => {
    const onload = () => resolve(poster.classList.add("shown"));
    Object.assign(poster, { onload, onerror: resolve, src: file });
    setTimeout(resolve, PATIENCE_MILLISECONDS);
  });
}
