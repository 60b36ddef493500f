# windows.ps1 PROGRAM
# The smoke test on Windows. It installs Salt on this very host, so it is for a runner that is thrown away.
# Run it elevated, with PowerShell 7. The launcher itself runs under Windows PowerShell 5.1.
param([Parameter(Mandatory = $true)][string]$Program)
$ErrorActionPreference = 'Stop'
[Console]::OutputEncoding = [Text.Encoding]::UTF8

$saltRoot = "$env:ProgramData\Salt Project\Salt"
$ownRoot = "$env:ProgramData\minion-bootstrap"
$privateKey = "$saltRoot\conf\pki\minion\minion.pem"
$log = "$saltRoot\var\log\salt\minion"
$administrators, $system = 'S-1-5-32-544', 'S-1-5-18'
$launcher = "$PWD\bootstrap-salt.ps1"
$asVagrant = 'C:\tmp\bootstrap_salt.ps1'
$install = '-runservice', 'true', '-minion', 'smoke', '-master', '127.0.0.1'

function Assert-That($Condition, [string]$Failure) {
    if (-not $Condition) { throw "smoke: $Failure" }
}

function Invoke-Launcher([string]$Script, [string[]]$Words, [int[]]$Expected = 0) {
    powershell.exe -NonInteractive -NoProfile -executionpolicy bypass -file $Script @Words
    Assert-That ($LASTEXITCODE -in $Expected) "$Words exited with $LASTEXITCODE"
}

function Get-Minion {
    Get-Service salt-minion -ErrorAction SilentlyContinue
}

function Grant-Stranger([string]$Path) {
    icacls $Path /grant 'stranger:F' /Q
    icacls $Path /setowner stranger /Q
    Assert-That ((Get-Acl $Path).Owner -like '*\stranger') "could not give $Path away"
}

function Assert-Private([string]$Path, [string[]]$Owners) {
    $security, $sid = (Get-Acl -LiteralPath $Path), [Security.Principal.SecurityIdentifier]
    Assert-That ($security.GetOwner($sid).Value -in $Owners) "$Path belongs to $($security.Owner)"
    # S-1-3-4 stands for the owner.
    $allowed = $security.GetAccessRules($true, $true, $sid) | Where-Object AccessControlType -EQ Allow
    $others = $allowed.IdentityReference.Value | Where-Object { $_ -notin $administrators, $system, 'S-1-3-4' }
    Assert-That (-not $others) "$Path is open to $others"
}

function Test-CommandLine {
    $id = "w$([char]0xe9)b `"1`" it's"
    $plan = Invoke-Launcher $launcher '--dry-run', '--json', '--tmp-dir', "$env:ProgramFiles\", '-Minion', $id | ConvertFrom-Json
    Assert-That ($plan.request.id -ceq $id) "the id arrived as $($plan.request.id)"
    $plan = powershell.exe -NoProfile -executionpolicy bypass -Command "& '$launcher' -Version 3006.10 --dry-run --json" | ConvertFrom-Json
    Assert-That ($plan.request.version -eq '3006.10') "3006.10 arrived as $($plan.request.version)"
    Invoke-Launcher $launcher '--no-such-option' -Expected 2
}

function Test-Download {
    $folder, $small = (Split-Path (Resolve-Path $Program)), "$PWD\small.ps1"
    & $Program launcher --powershell --url http://127.0.0.1:8016 $Program | Set-Content $small
    $server = Start-Process python "-m http.server 8016 --bind 127.0.0.1" -WorkingDirectory $folder -PassThru
    try { Invoke-Launcher $small 'detect' } finally { Stop-Process -Id $server.Id }
}

function Test-Stranger {
    $null = net user stranger /random /add /active:no
    foreach ($root in $saltRoot, $ownRoot) {
        $null = New-Item $root -ItemType Directory -Force
        Grant-Stranger $root
        Invoke-Launcher $launcher $install -Expected 1, 2
        Assert-That (-not (Get-Minion) -and -not (Get-ChildItem $root -Force)) "another user's $root was used"
        Remove-Item (Split-Path $saltRoot), $ownRoot -Recurse -Force -ErrorAction SilentlyContinue
    }
    $null = New-Item C:\tmp\minion -Force
    icacls C:\tmp\minion /grant 'stranger:W' /Q
    Invoke-Launcher $launcher $install -Expected 2
    Grant-Stranger C:\tmp\minion
    Copy-Item $launcher $asVagrant
    Invoke-Launcher $asVagrant $install -Expected 2
    Remove-Item C:\tmp\minion
}

function Test-Install {
    # At this level the minion logs each of its starts.
    Set-Content C:\tmp\minion 'log_level_logfile: info'
    Invoke-Launcher $asVagrant ($install + '--no-start')
    Assert-That ((Get-Minion).Status -eq 'Stopped' -and -not (Test-Path $privateKey)) 'the minion was started under -X'
    Assert-That ((Get-Minion).StartType -eq 'Automatic') 'the minion would not start at boot'

    Invoke-Launcher $asVagrant $install
    Assert-That ((Get-Minion).Status -eq 'Running') 'the minion is not running'
    foreach ($again in $install, ($install + '-ConfigureOnly')) {
        $run = Invoke-Launcher $asVagrant ($again + '--json') | ConvertFrom-Json
        Assert-That ($run.changed -eq $false -and $run.id -eq 'smoke') "$again changed something: $($run.steps.summary)"
    }
    pwsh -NoProfile -File $asVagrant @install
    Assert-That ($LASTEXITCODE -eq 0) 'the launcher failed under PowerShell 7'
    $starts = @(Select-String 'Setting up the Salt Minion' $log).Count
    Assert-That ($starts -eq 1) "the minion was started $starts times"
}

function Test-Access {
    foreach ($root in $saltRoot, $ownRoot) {
        Assert-Private $root $administrators
        Assert-That (Get-Acl -LiteralPath $root).AreAccessRulesProtected "$root inherits its access list"
    }
    # The minion makes its key, as SYSTEM.
    foreach ($second in 1..60) { if (-not (Test-Path $privateKey)) { Start-Sleep 1 } }
    Assert-Private $privateKey $administrators, $system
    Assert-That (-not (Test-Path "$saltRoot\conf.insecure-*")) "Salt's installer set our configuration aside"
}

function Test-Uninstall {
    Invoke-Launcher $launcher 'uninstall', '--purge'
    Assert-That (-not (Get-Minion) -and -not (Get-Process salt-minion -ErrorAction SilentlyContinue)) 'the minion is still there'
    Assert-That (-not (Test-Path $privateKey)) 'the uninstall left the key'
    Assert-That (-not (Test-Path "$env:SystemRoot\Temp\minion-bootstrap-*\minion-bootstrap.exe")) 'a launcher left its folder'
}

& $Program launcher --powershell | Set-Content $launcher
foreach ($test in 'Test-CommandLine', 'Test-Download', 'Test-Stranger', 'Test-Install', 'Test-Access', 'Test-Uninstall') {
    & $test
    "smoke: $test passed"
}
exit 0
