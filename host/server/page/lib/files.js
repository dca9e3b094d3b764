// Sends files to the server, and saves those that come from it.

/** The most bytes of files in one request. The server's limit leaves room for them in base64. */
const UPLOAD_LIMIT = 32 * 2 ** 20;

/** @param {File[]} files */
export function encodeUploads(files) {
  const size = files.reduce((total, file) => total + file.size, 0);
  if (size > UPLOAD_LIMIT) {
    const mebibytes = Math.ceil((size / 2 ** 20) * 10) / 10;
    throw new Error(`the files take ${mebibytes} MiB, and a message can carry 32 MiB`);
  }
  const encode = async (/** @type {File} */ file) => {
    const url = await dataUrl(file);
    return { name: file.name, data: url.split(";base64,")[1] ?? "" };
  };
  return Promise.all(files.map(encode));
}

/** @param {Blob} file @returns {Promise<string>} */
export function dataUrl(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** @param {Blob} file @param {string} path */
export function saveAs(file, path) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = path.split("/").at(-1) ?? "";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
