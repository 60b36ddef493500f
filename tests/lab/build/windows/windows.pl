#!/usr/bin/perl
# windows PROGRAM ARGUMENT...: runs a Windows program, and ends when it does, whatever it leaves running.
# The program writes to pipes, since Python for Windows cannot use a Linux file or terminal.
use strict;
use warnings;
use IO::Handle;
use IO::Select;
use POSIX qw(SIGKILL WNOHANG);

use constant { SYS_PRCTL => 157, PR_SET_PDEATHSIG => 1, PIPE_SIZE => 65536 };

@ARGV or die "usage: windows PROGRAM ARGUMENT...\n";
delete $ENV{LC_ALL};
@ENV{qw(LANG HOME WINEPREFIX)} = qw(C.UTF-8 /root /var/lib/wine);
$ENV{WINEDLLOVERRIDES} = 'mscoree,mshtml,winemenubuilder.exe,winedbg.exe=';
$ENV{WINEDEBUG} //= '-all';

pipe my $output, my $program_output or die "pipe: $!\n";
pipe my $errors, my $program_errors or die "pipe: $!\n";
my $program = fork // die "fork: $!\n";
if ($program == 0) {
    # So that killing this command kills the program.
    syscall SYS_PRCTL, PR_SET_PDEATHSIG, SIGKILL;
    open STDOUT, '>&', $program_output or die "dup: $!\n";
    open STDERR, '>&', $program_errors or die "dup: $!\n";
    exec '/usr/lib/wine/wine64', @ARGV or die "wine64: $!\n";
}

# Wine turns SIGINT into Ctrl-C.
$SIG{$_} = sub { kill $_[0], $program } for qw(INT TERM HUP);
# A handler, so that the program's end interrupts the wait for its output.
$SIG{CHLD} = sub { };
$_->autoflush for *STDOUT, *STDERR;
my $pipes = IO::Select->new($output, $errors);

sub pass_on_output {
    my ($patience) = @_;
    for my $pipe ($pipes->can_read($patience)) {
        sysread $pipe, my $bytes, PIPE_SIZE;
        print { $pipe == $output ? *STDOUT : *STDERR } $bytes;
    }
}

pass_on_output(0.2) until waitpid $program, WNOHANG;
my $signal = $? & 127;
my $status = $signal ? 128 + $signal : $? >> 8;
pass_on_output(0);

# A reboot may come next, and must not lose what the program wrote to the registry.
for (1 .. 200) {
    last unless -e '/run/registry-unsaved';
    select undef, undef, undef, 0.01;
}
exit $status;
