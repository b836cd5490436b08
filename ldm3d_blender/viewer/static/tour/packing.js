// A plugin for GLTFLoader that undoes viewer/packing.py.

const name = "LDM3D_deflate";

export function unpacker(parser) {
  return {
    name,
    loadBufferView(index) {
      const stride = parser.json.bufferViews[index].extensions?.[name]?.stride;
      return stride ? parser.loadBufferView(index).then((bytes) => unpack(bytes, stride)) : null;
    },
  };
}

async function unpack(bytes, stride) {
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const deltas = new Uint8Array(await new Response(stream).arrayBuffer());
  const rows = new Uint8Array(deltas.length);
  for (let [column, from, sum] = [0, 0, 0]; column < stride; column++) {
    for (let to = column; to < rows.length; to += stride) rows[to] = sum = (sum + deltas[from++]) & 255;
  }
  return rows.buffer;
}
