// Makes links download under their own names. From a folder, a browser shows a file that it can
// show, and saves any other under its name on disk; neither a header nor `download` has a say.
// Nor can a page read a file, so each download also exists as a script that hands over its bytes.
(() => {
  const script = document.currentScript;
  const pathOf = (href) => new URL(href, location.href).pathname;
  const files = new Map(JSON.parse(script.dataset.files).map((file) => [pathOf(file.href), file]));

  function save(name, base64) {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    link.download = name;
    link.click();
  }

  addEventListener("click", (event) => {
    const link = event.target.closest?.("a[href], area[href]");
    const file = link?.protocol === location.protocol && files.get(link.pathname);
    if (event.defaultPrevented || !file || !(file.attachment || link.hasAttribute("download"))) {
      return;
    }
    event.preventDefault();
    const loader = document.createElement("script");
    loader.src = new URL(`downloads/${file.id}.js`, script.src);
    loader.deliver = (base64) => save((!file.named && link.download) || file.name, base64);
    loader.onload = () => loader.remove();
    // Large files have no second copy, and open in the ordinary way.
    loader.onerror = () => location.assign(link.href);
    document.documentElement.append(loader);
  });
})();
