; "a && b" needs no phi, and the switch on a constant leaves one straight path.
define i32 @f(i1 %a, i32 %x) {
entry:
  br i1 %a, label %second, label %test
second:
  %b = icmp eq i32 %x, 3
  br label %test
test:
  %both = phi i1 [ false, %entry ], [ %b, %second ]
  br i1 %both, label %choose, label %empty
choose:
  switch i32 2, label %no [ i32 1, label %empty
                            i32 2, label %yes ]
empty:
  br label %no
yes:
  ret i32 1
no:
  ret i32 0
}
