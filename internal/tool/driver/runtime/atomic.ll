; Atomic operations that the target has no instructions for. The glue's process has one thread and takes
; no signals, so plain accesses will do.
; each: SIZE=1 TYPE=i8 EXTEND=zeroext
; each: SIZE=2 TYPE=i16 EXTEND=zeroext
; each: SIZE=4 TYPE=i32 EXTEND=signext
; each: SIZE=8 TYPE=i64 EXTEND=
; each: SIZE=16 TYPE=i128 EXTEND=
; exports: __atomic_load_$SIZE __atomic_store_$SIZE __atomic_exchange_$SIZE __atomic_compare_exchange_$SIZE
; exports: __atomic_fetch_add_$SIZE __atomic_fetch_sub_$SIZE __atomic_fetch_and_$SIZE __atomic_fetch_or_$SIZE
; exports: __atomic_fetch_xor_$SIZE __atomic_fetch_nand_$SIZE

define weak $EXTEND $TYPE @__atomic_load_$SIZE(ptr %p) nounwind {
  %old = load $TYPE, ptr %p
  ret $TYPE %old
}

define weak void @__atomic_store_$SIZE(ptr %p, $TYPE %new) nounwind {
  store $TYPE %new, ptr %p
  ret void
}

define weak $EXTEND $TYPE @__atomic_exchange_$SIZE(ptr %p, $TYPE %new) nounwind {
  %old = load $TYPE, ptr %p
  store $TYPE %new, ptr %p
  ret $TYPE %old
}

define weak zeroext i1 @__atomic_compare_exchange_$SIZE(ptr %p, ptr %expected, $TYPE %new) nounwind {
  %old = load $TYPE, ptr %p
  %want = load $TYPE, ptr %expected
  %same = icmp eq $TYPE %old, %want
  %where = select i1 %same, ptr %p, ptr %expected
  %what = select i1 %same, $TYPE %new, $TYPE %old
  store $TYPE %what, ptr %where
  ret i1 %same
}

define weak $EXTEND $TYPE @__atomic_fetch_add_$SIZE(ptr %p, $TYPE %operand) nounwind {
  %old = load $TYPE, ptr %p
  %new = add $TYPE %old, %operand
  store $TYPE %new, ptr %p
  ret $TYPE %old
}

define weak $EXTEND $TYPE @__atomic_fetch_sub_$SIZE(ptr %p, $TYPE %operand) nounwind {
  %old = load $TYPE, ptr %p
  %new = sub $TYPE %old, %operand
  store $TYPE %new, ptr %p
  ret $TYPE %old
}

define weak $EXTEND $TYPE @__atomic_fetch_and_$SIZE(ptr %p, $TYPE %operand) nounwind {
  %old = load $TYPE, ptr %p
  %new = and $TYPE %old, %operand
  store $TYPE %new, ptr %p
  ret $TYPE %old
}

define weak $EXTEND $TYPE @__atomic_fetch_or_$SIZE(ptr %p, $TYPE %operand) nounwind {
  %old = load $TYPE, ptr %p
  %new = or $TYPE %old, %operand
  store $TYPE %new, ptr %p
  ret $TYPE %old
}

define weak $EXTEND $TYPE @__atomic_fetch_xor_$SIZE(ptr %p, $TYPE %operand) nounwind {
  %old = load $TYPE, ptr %p
  %new = xor $TYPE %old, %operand
  store $TYPE %new, ptr %p
  ret $TYPE %old
}

define weak $EXTEND $TYPE @__atomic_fetch_nand_$SIZE(ptr %p, $TYPE %operand) nounwind {
  %old = load $TYPE, ptr %p
  %both = and $TYPE %old, %operand
  %new = xor $TYPE %both, -1
  store $TYPE %new, ptr %p
  ret $TYPE %old
}
