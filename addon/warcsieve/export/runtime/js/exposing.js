// What data files and adapted scripts call.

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
  },
});
runtimeTag.remove();
