// The light that falls on the artist's objects.

import { BackSide, BoxGeometry, Color, Mesh, MeshBasicMaterial, PMREMGenerator, Scene } from "three";

/** Photographs the world from its eye, so that light and picture agree however the world was turned. */
export function captureLight(renderer, world, near, far) {
  const surroundings = new Scene();
  surroundings.background = new Color(0.35, 0.35, 0.35);
  const meshes = world.shell.length ? world.shell.map(glowingCopy) : [softbox(world.eye)];
  surroundings.add(...meshes);

  const generator = new PMREMGenerator(renderer);
  // Otherwise each pass of the capture would be drawn through the headset's two eyes.
  renderer.xr.enabled = false;
  const light = generator.fromScene(surroundings, 0, near, far, { position: world.eye });
  renderer.xr.enabled = true;
  generator.dispose();
  meshes.forEach((mesh) => mesh.material.dispose());
  return light;
}

function glowingCopy(mesh) {
  const copy = new Mesh(mesh.geometry, mesh.material.clone());
  copy.matrixAutoUpdate = false;
  copy.matrix.copy(mesh.matrixWorld);
  return copy;
}

/** For a GLB with no panorama: one large lamp, above and behind the visitor's left shoulder. */
function softbox(eye) {
  const material = new MeshBasicMaterial({ color: new Color(7, 7, 7), side: BackSide });
  const lamp = new Mesh(new BoxGeometry(3, 3, 3), material);
  lamp.position.set(-2, 4, 3).add(eye);
  return lamp;
}
