//! Arrow links zstd for compressed IPC, which the runtime never reads or writes. These stand in for
//! the C library, so that building the runtime needs no C compiler for WebAssembly.

macro_rules! absent {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($(_: $argument),*) $(-> $result)? {
            std::process::abort()
        }
    )*};
}

absent! {
    ZSTD_CCtx_loadDictionary(u32, u32, u32) -> u32;
    ZSTD_CCtx_reset(u32, u32) -> u32;
    ZSTD_CCtx_setParameter(u32, u32, u32) -> u32;
    ZSTD_DCtx_loadDictionary(u32, u32, u32) -> u32;
    ZSTD_DCtx_reset(u32, u32) -> u32;
    ZSTD_cParam_getBounds(u32, u32);
    ZSTD_compress2(u32, u32, u32, u32, u32) -> u32;
    ZSTD_compressBound(u32) -> u32;
    ZSTD_compressStream2(u32, u32, u32, u32) -> u32;
    ZSTD_createCCtx() -> u32;
    ZSTD_createDCtx() -> u32;
    ZSTD_decompressDCtx(u32, u32, u32, u32, u32) -> u32;
    ZSTD_decompressStream(u32, u32, u32) -> u32;
    ZSTD_findFrameCompressedSize(u32, u32) -> u32;
    ZSTD_freeCCtx(u32) -> u32;
    ZSTD_freeCDict(u32) -> u32;
    ZSTD_freeDCtx(u32) -> u32;
    ZSTD_getErrorName(u32) -> u32;
    ZSTD_getFrameContentSize(u32, u32) -> u64;
    ZSTD_initDStream(u32) -> u32;
    ZSTD_isError(u32) -> u32;
}
