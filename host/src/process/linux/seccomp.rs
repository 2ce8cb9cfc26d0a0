//! The system calls that a tight seal refuses.
//!
//! Namespaces, mounts and further filters stay allowed, because an agent may build a sandbox of its own from them.

use std::collections::BTreeMap;

use anyhow::Result;
use nix::libc::{self, c_int, c_long};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

const REFUSED_CALLS: &[c_long] = &[
    // The kernel's keyrings, which no namespace separates from the user's.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // Reaching into another process.
    libc::SYS_kcmp,
    libc::SYS_migrate_pages,
    libc::SYS_move_pages,
    libc::SYS_pidfd_getfd,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_ptrace,
    // Large parts of the kernel, which programs can do without.
    libc::SYS_bpf,
    libc::SYS_fanotify_init,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_io_uring_setup,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    // Running the machine.
    libc::SYS_acct,
    libc::SYS_clock_settime,
    libc::SYS_delete_module,
    libc::SYS_finit_module,
    libc::SYS_init_module,
    libc::SYS_kexec_load,
    libc::SYS_open_by_handle_at,
    libc::SYS_quotactl,
    libc::SYS_reboot,
    libc::SYS_settimeofday,
    libc::SYS_swapoff,
    libc::SYS_swapon,
    libc::SYS_syslog,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_ioperm,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_iopl,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_kexec_file_load,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_modify_ldt,
];

/// Of the other families, `AF_VSOCK` leads out of any network namespace.
const ALLOWED_SOCKETS: [c_int; 4] = [
    libc::AF_UNIX,
    libc::AF_INET,
    libc::AF_INET6,
    libc::AF_NETLINK,
];
/// The requests of `ioctl` that type into a terminal.
const REFUSED_REQUESTS: [c_int; 2] = [libc::TIOCSTI as c_int, libc::TIOCLINUX as c_int];

/// Has those calls fail with `EPERM`, in this thread and in all that it starts.
///
/// A call of another architecture, as a 32-bit program makes, kills its process.
pub fn apply() -> Result<()> {
    let mut rules = BTreeMap::new();
    for &call in REFUSED_CALLS {
        rules.insert(call, Vec::new());
    }
    rules.insert(libc::SYS_socket, refused_sockets()?);
    rules.insert(libc::SYS_socketpair, refused_sockets()?);
    rules.insert(libc::SYS_ioctl, refused_requests()?);

    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, architecture)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?;

    if cfg!(target_arch = "x86_64") {
        seccompiler::apply_filter(&refuse_x32())?;
    }
    Ok(())
}

fn refused_sockets() -> Result<Vec<SeccompRule>> {
    let mut other_family = Vec::new();
    for family in ALLOWED_SOCKETS {
        other_family.push(argument(0, SeccompCmpOp::Ne, family)?);
    }
    // Programs list their network interfaces through this one protocol of netlink.
    let other_netlink = vec![
        argument(0, SeccompCmpOp::Eq, libc::AF_NETLINK)?,
        argument(2, SeccompCmpOp::Ne, libc::NETLINK_ROUTE)?,
    ];
    Ok(vec![
        SeccompRule::new(other_family)?,
        SeccompRule::new(other_netlink)?,
    ])
}

fn refused_requests() -> Result<Vec<SeccompRule>> {
    let mut rules = Vec::new();
    for request in REFUSED_REQUESTS {
        let is_request = argument(1, SeccompCmpOp::Eq, request)?;
        rules.push(SeccompRule::new(vec![is_request])?);
    }
    Ok(rules)
}

/// Compares the low 32 bits of an argument, since the kernel ignores the rest of these.
fn argument(index: u8, comparison: SeccompCmpOp, value: c_int) -> Result<SeccompCondition> {
    let width = SeccompCmpArgLen::Dword;
    Ok(SeccompCondition::new(
        index,
        width,
        comparison,
        value as u64,
    )?)
}

/// x86-64 has a second set of numbers for the same calls, which the main filter would let through.
fn refuse_x32() -> BpfProgram {
    const FIRST_X32_CALL: u32 = 0x4000_0000;
    let instruction = |code: u32, skip_if_false: u8, operand: u32| seccompiler::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k: operand,
    };
    let refusal = libc::SECCOMP_RET_ERRNO | libc::EPERM as u32;
    vec![
        // The call's number is the first word of what a filter is shown.
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE, 1, FIRST_X32_CALL),
        instruction(libc::BPF_RET, 0, refusal),
        instruction(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ]
}
