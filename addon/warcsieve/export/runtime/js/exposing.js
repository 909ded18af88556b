// What data files, adapted scripts and the check call.

Object.defineProperty(globalThis, "warcsieve", {
  value: {
    deliver,
    resumeParser,
    module: runModule,
    importMap: addImportMap,
    importer,
    meta: importMeta,
    location: locationView,
    window: windowView,
    document: documentView,
    missingLinks,
    address: () => currentUrl().href,
  },
});
runtimeTag.remove();
