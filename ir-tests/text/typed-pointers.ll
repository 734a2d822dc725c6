; opt:
%node = type { i64, %node*, {} addrspace(10)* }
@list = global %node zeroinitializer
@bytes = global i8* bitcast (%node* @list to i8*)
; CHECK: %node = type { i64, ptr, ptr addrspace(10) }
; CHECK: @bytes = global ptr @list

define {} addrspace(10)* @load({} addrspace(10)** %slot) argmemonly readonly {
; CHECK: define ptr addrspace(10) @load(ptr %slot) #0
  %value = load {} addrspace(10)*, {} addrspace(10)** %slot
; CHECK-NEXT: %value = load ptr addrspace(10), ptr %slot, align 8
  ret {} addrspace(10)* %value
}
; CHECK: attributes #0 = { memory(argmem: read) }
