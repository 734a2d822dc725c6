; opt:
$group = comdat any
; CHECK: %pair = type <{ i8, <2 x half> }>
%pair = type <{ i8, <2 x half> }>
; CHECK: @"odd name\0A" = linkonce_odr hidden thread_local(initialexec) global %pair <{ i8 -1, <2 x half> <half 0xH3C00, half 0xH7E01> }>, section "data", comdat($group), align 4
@"odd name\0A" = linkonce_odr hidden thread_local(initialexec) global %pair <{ i8 255, <2 x half> <half 1.0, half 0xH7E01> }>, section "data", comdat($group), align 4
; CHECK: @wide = constant i200 -100000000000000000000000000000000000000000001
@wide = constant i200 -100000000000000000000000000000000000000000001
; CHECK: { float 0x7FF4000000000000, double 1.000000e-01, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000013FFF000000000000 }
@floats = constant { float, double, x86_fp80, fp128 } { float 0x7FF4000000000000, double 0.1, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000013FFF000000000000 }
; CHECK: @label = global ptr blockaddress(@f, %done)
@label = global ptr blockaddress(@f, %done)
; CHECK: @inside = alias i8, getelementptr inbounds (i8, ptr @wide, i64 1)
@inside = alias i8, getelementptr inbounds (i8, ptr @wide, i64 1)

; CHECK: define fastcc range(i32 -1, 5) i32 @f(ptr nocapture align 8 %p, i32 %0) #0 !dbg
define fastcc range(i32 -1, 5) i32 @f(ptr nocapture align 8 %p, i32) nounwind "key"="value" !dbg !0 {
; CHECK: #dbg_value(i32 %2, !{{.*}}, !DIExpression(DW_OP_plus_uconst, 1), !
    #dbg_value(i32 %2, !2, !DIExpression(DW_OP_plus_uconst, 1), !1)
; CHECK-NEXT: %2 = atomicrmw volatile umax ptr %p, i32 %0 syncscope("singlethread") acq_rel, align 4, !dbg
  %2 = atomicrmw volatile umax ptr %p, i32 %0 syncscope("singlethread") acq_rel, !dbg !1
; CHECK-NEXT: call void asm sideeffect "", "~{memory}"() [ "tag"(i32 %2) ]
  call void asm sideeffect "", "~{memory}"() [ "tag"(i32 %2) ]
  br label %done
done:
  ret i32 %2
}

; CHECK: attributes #0 = { nounwind "key"="value" }
; CHECK: distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition | DISPFlagOptimized)
; CHECK: !DILocation(line: 3, column: 7, scope: !0)
!0 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition | DISPFlagOptimized)
!1 = !DILocation(line: 3, column: 7, scope: !0)
!2 = !DILocalVariable(name: "x", scope: !0)
