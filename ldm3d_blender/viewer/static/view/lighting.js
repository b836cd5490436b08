// The light that falls on the artist's objects.

import {
  BackSide,
  BoxGeometry,
  Color,
  MathUtils,
  Mesh,
  MeshBasicMaterial,
  PMREMGenerator,
  Scene,
  SRGBColorSpace,
} from "three";

// Highlights are expanded as in the World that scene/lighting makes, so objects look as in Blender.
const KNEE = 0.6;
const MOST_GAIN = 40;
const MOST_ADDED = 0.6;
const LUMINANCE = [0.2126, 0.7152, 0.0722];

// Kept, as its shaders are slow to compile.
let generator;

/** Photographs the world from its eye, so that light and picture agree however the world was turned. */
export function captureLight(renderer, stop, near, far) {
  generator ??= new PMREMGenerator(renderer);
  const gain = stop.panorama ? highlightGain(stop.panorama) : 0;
  const { worldMeshes } = stop;
  const meshes = worldMeshes.length ? worldMeshes.map((mesh) => glowing(mesh, gain)) : [softbox(stop.eye)];
  const surroundings = new Scene().add(...meshes);
  surroundings.background = new Color(0.35, 0.35, 0.35);

  // Otherwise each pass of the capture would be drawn through the headset's two eyes.
  renderer.xr.enabled = false;
  const light = generator.fromScene(surroundings, 0, near, far, { position: stop.eye });
  renderer.xr.enabled = true;
  meshes.forEach((mesh) => mesh.material.dispose());
  if (!worldMeshes.length) meshes[0].geometry.dispose();
  return light;
}

/** What pure white gains, as a multiple of itself. */
function highlightGain(picture) {
  const [width, height] = [256, 128];
  const context = new OffscreenCanvas(width, height).getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, 0, 0, width, height);
  const { data } = context.getImageData(0, 0, width, height);
  const color = new Color();
  let [all, highlights] = [0, 1e-9];
  for (let pixel = 0; pixel < width * height; pixel++) {
    color.setRGB(data[4 * pixel] / 255, data[4 * pixel + 1] / 255, data[4 * pixel + 2] / 255, SRGBColorSpace);
    const luminance = color.r * LUMINANCE[0] + color.g * LUMINANCE[1] + color.b * LUMINANCE[2];
    const light = luminance * Math.sin(((Math.floor(pixel / width) + 0.5) / height) * Math.PI);
    all += light;
    highlights += light * MathUtils.clamp((luminance - KNEE) / (1 - KNEE), 0, 1) ** 3;
  }
  return Math.min(MOST_GAIN, (MOST_ADDED * all) / highlights);
}

function glowing(mesh, gain) {
  const copy = new Mesh(mesh.geometry, mesh.material.clone());
  copy.matrixAutoUpdate = false;
  copy.matrix.copy(mesh.matrixWorld);
  copy.material.onBeforeCompile = (shader) => {
    shader.uniforms.gain = { value: gain };
    shader.fragmentShader = `uniform float gain;\n${shader.fragmentShader}`.replace(
      "#include <opaque_fragment>",
      `float over = saturate((dot(outgoingLight, vec3(${LUMINANCE})) - ${KNEE}) / (1.0 - ${KNEE}));
      outgoingLight *= 1.0 + gain * over * over * over;
      #include <opaque_fragment>`,
    );
  };
  return copy;
}

/** For a GLB with no panorama: one large lamp, above and behind the visitor's left shoulder. */
function softbox(eye) {
  const material = new MeshBasicMaterial({ color: new Color(10, 10, 10), side: BackSide });
  const lamp = new Mesh(new BoxGeometry(3, 3, 3), material);
  lamp.position.set(-2, 4, 3).add(eye);
  return lamp;
}
