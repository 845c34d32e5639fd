/* Gives NULL the meaning that it has on Android and iOS, where it also converts to an integer.
   musl defines it as nullptr in each of the headers that include this one. */
#ifdef __cplusplus
#undef NULL
#define NULL __null
#endif
