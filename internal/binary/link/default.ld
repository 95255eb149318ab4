/* The layout of a static Linux program, used when no script has SECTIONS. */
SECTIONS
{
  . = SEGMENT_START("text-segment", 0x10000);
  PROVIDE(__executable_start = .);
  . += SIZEOF_HEADERS;
  .text : {
    *(.text.init .text.unlikely .text.unlikely.* .text.exit .text.exit.* .text.startup .text.startup.*)
    *(.text .text.* .gnu.linkonce.t.*)
  }
  .init : { KEEP(*(.init)) }
  .fini : { KEEP(*(.fini)) }
  PROVIDE(_etext = .);
  PROVIDE(etext = .);
  .rodata : { *(.rodata .rodata.* .gnu.linkonce.r.*) }
  .eh_frame_hdr : { *(.eh_frame_hdr) }
  .eh_frame : { KEEP(*(.eh_frame)) }
  .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) }

  . = DATA_SEGMENT_ALIGN(CONSTANT(MAXPAGESIZE), CONSTANT(COMMONPAGESIZE));
  .tdata : { *(.tdata .tdata.*) }
  .tbss : { *(.tbss .tbss.*) }
  .preinit_array : { KEEP(*(.preinit_array)) }
  .init_array : { KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array)) }
  .fini_array : { KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*))) KEEP(*(.fini_array)) }
  .data.rel.ro : { *(.data.rel.ro .data.rel.ro.*) }
  .got : { *(.got) }
  .data : { *(.data .data.* .gnu.linkonce.d.*) }
  .sdata : {
    PROVIDE(__global_pointer$ = . + 0x800);
    *(.srodata .srodata.* .sdata .sdata.*)
  }
  PROVIDE(_edata = .);
  PROVIDE(edata = .);
  .sbss : { PROVIDE(__bss_start = .); *(.sbss .sbss.*) }
  .bss : { *(.bss .bss.* .gnu.linkonce.b.* COMMON) }
  . = ALIGN(16);
  PROVIDE(_end = .);
  PROVIDE(end = .);
}
