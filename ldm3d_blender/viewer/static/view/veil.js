// A layer over the whole view, in each eye: black for a fade, or an earlier drawing for a cross-fade.

import { FramebufferTexture, Mesh, PlaneGeometry, ShaderMaterial, Vector2 } from "three";

export class Veil extends Mesh {
  constructor() {
    const material = new ShaderMaterial({
      uniforms: { opacity: { value: 0 }, picture: { value: null }, brightness: { value: 0 } },
      vertexShader: "varying vec2 at; void main() { at = uv; gl_Position = vec4(position, 1.0); }",
      fragmentShader: `uniform float opacity, brightness; uniform sampler2D picture; varying vec2 at;
        void main() { gl_FragColor = vec4(brightness * texture2D(picture, at).rgb, opacity); }`,
      transparent: true,
      depthTest: false,
      depthWrite: false,
    });
    super(new PlaneGeometry(2, 2), material);
    Object.assign(this, { frustumCulled: false, renderOrder: Infinity, visible: false });
  }

  set opacity(value) {
    this.material.uniforms.opacity.value = value;
    this.visible = value > 0;
  }

  /** Takes what has just been drawn on the screen in place of black, until `release`. */
  capture(renderer) {
    const { picture, brightness } = this.material.uniforms;
    const { x: width, y: height } = renderer.getDrawingBufferSize(new Vector2());
    if (picture.value?.image.width !== width || picture.value.image.height !== height) {
      this.release();
      picture.value = new FramebufferTexture(width, height);
    }
    renderer.copyFramebufferToTexture(picture.value);
    brightness.value = 1;
  }

  release() {
    const { picture, brightness } = this.material.uniforms;
    picture.value?.dispose();
    [picture.value, brightness.value] = [null, 0];
  }
}
