try {
# bootstrap-salt.ps1: runs minion-bootstrap @VERSION@, which it @METHOD@.
# Try it with -Help. Made by `minion-bootstrap launcher --powershell`, for Windows PowerShell 5.1 and later.
# PowerShell runs nothing of a file that is cut short, since the first brace is then not closed.

    Set-StrictMode -Version 2
    $ErrorActionPreference = 'Stop'

    $usage = @'
Usage: bootstrap-salt.ps1 [PARAMETERS] [--OPTIONS] [TYPE [VERSION]]

  -Version, -v VERSION        latest, a series such as 3008, or a release such as 3008.4
  -Minion, -m ID              the minion's id
  -Master, -a HOST[,HOST]     its master
  -RunService, -s true|false  false leaves the service stopped, and set to Manual
  -RepoUrl, -r URL|FOLDER     where Salt's installers are
  -PipRequirements, -p FILE   packages for Salt's own Python
  -ConfigureOnly, -c          configure and restart, but install nothing
  -Verbose                    show every command and its output
  -ScriptVersion, -e          print this script's version
  -Help, -h                   print this

minion, grains, minion.pem and minion.pub are taken from C:\tmp, if they are there.
All else goes to minion-bootstrap, such as --join TOKEN --apply. --help lists its options.
'@

    $program = @{
        Commands = @(@COMMANDS@)
        OptionsWithValue = @(@OPTIONS_WITH_VALUE@)
        Sha256 = '@SHA256@'
    }
    $defaults = @{
        Words = @(@DEFAULTS@)
        ForCommands = @{ @DEFAULTS_FOR_COMMANDS@ }
        NotVersion = @(@DEFAULTS_WITHOUT_VERSION@)
        HasType = $@DEFAULTS_HAVE_TYPE@
        HasConfigDir = $@DEFAULTS_HAVE_CONFIG_DIR@
    }

    # The program's own status for bad input is 2.
    function Deny-Request([string]$Message, [string]$Hint) {
        throw [ArgumentException]::new("$Message`n  hint: $Hint")
    }

    # Called from PowerShell, a script is handed a list for a,b and a number for 3006.10.
    function ConvertTo-Word($Argument) {
        if ($null -eq $Argument) { return '' }
        if ($Argument -is [array]) { return @(foreach ($item in $Argument) { ConvertTo-Word $item }) -join ',' }
        $Argument.PSObject.ToString()
    }

    function ConvertTo-Boolean([string]$Name, [string]$Text) {
        if ($Text -match '^(\$?true|1)$') { return $true }
        if ($Text -match '^(\$?false|0)$') { return $false }
        Deny-Request "-$Name cannot be '$Text'" 'give true or false'
    }

    # As PowerShell does it: in any case, by an alias, or by the start of one name.
    function Resolve-Parameter([string]$Given) {
        $aliases = @{
            v = 'Version'; m = 'Minion'; a = 'Master'; s = 'RunService'; r = 'RepoUrl'; p = 'PipRequirements'
            c = 'ConfigureOnly'; e = 'ScriptVersion'; h = 'Help'
        }
        if ($aliases.ContainsKey($Given)) { return $aliases[$Given] }
        $names = @($aliases.Values) + 'PythonVersion', 'Verbose', 'Debug', 'ErrorAction'
        $fitting = @($names | Where-Object { $_.StartsWith($Given, [StringComparison]::OrdinalIgnoreCase) })
        if ($fitting.Count -eq 1) { return $fitting[0] }
        Deny-Request "-$Given does not name one parameter" 'see -Help; give the options of minion-bootstrap in full, such as --no-start'
    }

    # There is no param block. Under -File it would take --debug and --version for its own.
    function Read-CommandLine([string[]]$Given) {
        $call = @{ Parameters = @{}; Words = @(); HasType = $false }
        # -File splits --option=a:b at the colon, drops the colon, and takes a b of true or false for a truth value.
        $asTyped = [Environment]::GetCommandLineArgs()
        for ($index = 0; $index -lt $Given.Count; $index++) {
            $word = $Given[$index]
            $next = $null
            if ($index + 1 -lt $Given.Count) { $next = $Given[$index + 1] }
            if ($word -match '^[-\u2013-\u2015]([a-z].*?):?$') {
                $name = Resolve-Parameter $Matches[1]
                if ('ConfigureOnly', 'ScriptVersion', 'Help', 'Verbose', 'Debug' -notcontains $name) {
                    if ($null -eq $next -or $next -match '^--?[a-z]') { Deny-Request "-$name needs a value" 'see -Help' }
                    $call.Parameters[$name] = $next
                    $index++
                } elseif ($next -match '^\$?(true|false)$') {
                    $call.Parameters[$name] = ConvertTo-Boolean $name $next
                    $index++
                } else {
                    $call.Parameters[$name] = $true
                }
            } elseif ($index -eq 0 -and $word -match '^\d{4}') {
                $call.Parameters['Version'] = $word
            } elseif ($program.OptionsWithValue -ccontains $word -and $null -ne $next) {
                $call.Words += $word, $next
                $index++
            } elseif ($word -match '^--' -and $asTyped -ccontains "${word}:$next") {
                $call.Words += "${word}:$next"
                $index++
            } elseif ($word -match '^--' -and $next -match '^(true|false)$' -and $asTyped -contains "${word}:$next") {
                $call.Words += @($asTyped -eq "${word}:$next")[0]
                $index++
            } elseif ($word -match '^--' -and $asTyped -ccontains "${word}:") {
                $call.Words += "${word}:"
            } else {
                $call.Words += $word
                if ($word -match '^[^-]') { $call.HasType = $true }
            }
        }
        # It drops a last word that ends with a colon.
        $last = $asTyped[-1]
        if ($last -match '^--[^:]*:$' -and $call.Words -cnotcontains $last) { $call.Words += $last }
        $call
    }

    # The options that stand for the parameters of the vendor's script.
    function ConvertTo-Option([hashtable]$Parameters, [bool]$HasType) {
        # That script's own word for a value that was left out.
        $minion, $masters = foreach ($name in 'Minion', 'Master') { [string]$Parameters[$name] -replace '^not-specified$' }
        if ($minion) { "--id=$minion" }
        foreach ($master in $masters.Split(',')) {
            if ($master.Trim()) { "--master-address=$($master.Trim())" }
        }
        if ($Parameters['RunService'] -and -not (ConvertTo-Boolean RunService $Parameters['RunService'])) { '--no-enable' }
        if ($Parameters['Verbose'] -or $Parameters['Debug']) { '--debug' }
        if ($Parameters['ConfigureOnly']) { return '--config-only' }

        if ($Parameters['PythonVersion'] -and $Parameters['PythonVersion'] -notmatch '^3') {
            Deny-Request "Salt has no installer for Python $($Parameters['PythonVersion'])" 'leave -PythonVersion out'
        }
        if ($Parameters['RepoUrl']) { "--installer-url=$($Parameters['RepoUrl'])" }
        if ($Parameters['PipRequirements']) { "--pip-requirements=$($Parameters['PipRequirements'])" }
        if ($Parameters['Version'] -and $Parameters['Version'] -ne 'latest') {
            if (-not $HasType) { 'stable' }
            $Parameters['Version']
        }
    }

    # The next three functions are the only ones that need Windows.
    function Get-CallerSid {
        [Security.Principal.WindowsIdentity]::GetCurrent().User.Value
    }

    # The folder has its access list from the start. Elevated, it is closed even to the caller's unelevated programs.
    function New-PrivateFolder {
        $caller = [Security.Principal.WindowsPrincipal]::new([Security.Principal.WindowsIdentity]::GetCurrent())
        if ($caller.IsInRole([Security.Principal.WindowsBuiltInRole]::Administrator)) {
            $owner = 'BA'
            $parent = [IO.Path]::Combine([Environment]::GetFolderPath('Windows'), 'Temp')
        } else {
            $owner = Get-CallerSid
            $parent = [IO.Path]::GetTempPath()
        }
        $security = [Security.AccessControl.DirectorySecurity]::new()
        $security.SetSecurityDescriptorSddlForm("O:${owner}D:P(A;OICI;FA;;;$owner)(A;OICI;FA;;;SY)", 'Owner, Access')
        $folder = [IO.DirectoryInfo]::new([IO.Path]::Combine($parent, "minion-bootstrap-$([Guid]::NewGuid())"))
        if ($PSVersionTable.PSVersion.Major -le 5) {
            $folder.Create($security)
        } else {
            [IO.FileSystemAclExtensions]::Create($folder, $security)
        }
        $folder.FullName
    }

    # The owner of a folder or an open file, and those who may change its contents or its access list, as SIDs.
    function Get-Access($Item) {
        if ($PSVersionTable.PSVersion.Major -le 5) {
            $security = $Item.GetAccessControl()
        } else {
            $security = [IO.FileSystemAclExtensions]::GetAccessControl($Item)
        }
        $sid = [Security.Principal.SecurityIdentifier]
        # Write data, append, change permissions, take ownership, generic write and generic all.
        $changing = 0x500C0006
        $writers = foreach ($rule in $security.GetAccessRules($true, $true, $sid)) {
            if ($rule.AccessControlType -eq 'Allow' -and ([int]$rule.FileSystemRights -band $changing)) {
                $rule.IdentityReference.Value
            }
        }
        @{ Owner = $security.GetOwner($sid).Value; Writers = @($writers) }
    }

    # Any user can create C:\tmp, and whoever writes a minion's configuration commands the host.
    function Assert-Trusted([string]$Path, [hashtable]$Access, [bool]$OthersMayWrite) {
        # Administrators, SYSTEM, and "whoever owns it".
        $trusted = 'S-1-5-32-544', 'S-1-5-18', 'S-1-3-4', (Get-CallerSid)
        if ([IO.File]::GetAttributes($Path) -band [IO.FileAttributes]::ReparsePoint) {
            Deny-Request "$Path is a link" 'remove it, or put the thing itself there'
        }
        if ($trusted -notcontains $Access.Owner) {
            Deny-Request "$Path belongs to $($Access.Owner), who could have planted it" 'remove it; or check it, and make Administrators its owner'
        }
        $others = @($Access.Writers | Where-Object { $trusted -notcontains $_ })
        if ($others.Count -gt 0 -and -not $OthersMayWrite) {
            Deny-Request "$Path can be changed by $($others -join ', ')" 'remove it; or check it, and let only Administrators write to it'
        }
    }

    # A copy keeps the time of its last write, and gets a new time of creation.
    function Get-ArrivalTime([string]$Path) {
        @([IO.File]::GetCreationTimeUtc($Path), [IO.File]::GetLastWriteTimeUtc($Path) | Sort-Object)[-1]
    }

    function Get-SaltRoot {
        $root = [Microsoft.Win32.Registry]::GetValue('HKEY_LOCAL_MACHINE\SOFTWARE\Salt Project\Salt', 'root_dir', $null)
        if ($root) { [Environment]::ExpandEnvironmentVariables($root) } else { 'C:\salt' }
    }

    # Copies what Vagrant uploads, and nothing else, to a new folder. The originals stay for the next run.
    function Copy-Upload([string]$Destination) {
        $uploads = 'C:\tmp'
        # Whoever can change the files beside this script could have changed the script.
        $isBesideScript = $PSScriptRoot -eq [IO.Path]::GetFullPath($uploads)
        # An upload that is older than the host's configuration was left by an earlier run, and must not undo later ones.
        $configuration = [IO.Path]::Combine((Get-SaltRoot), 'conf', 'minion')
        $configured = if ([IO.File]::Exists($configuration)) { Get-ArrivalTime $configuration } else { [DateTime]::MinValue }
        foreach ($name in 'minion', 'grains', 'minion.pem', 'minion.pub') {
            $path = [IO.Path]::Combine($uploads, $name)
            if (-not [IO.File]::Exists($path)) { continue }
            if ((Get-ArrivalTime $path) -lt $configured) {
                Write-Diagnostic "note: $path is left out, since it is older than $configuration"
                continue
            }
            # While it is open like this, no one can change or replace it.
            $file = [IO.File]::Open($path, 'Open', 'Read', 'Read')
            try {
                Assert-Trusted $uploads (Get-Access ([IO.DirectoryInfo]::new($uploads))) $true
                Assert-Trusted $path (Get-Access $file) $isBesideScript
                $null = [IO.Directory]::CreateDirectory($Destination)
                $copy = [IO.File]::Create([IO.Path]::Combine($Destination, $name))
                try { $file.CopyTo($copy) } finally { $copy.Dispose() }
            } finally {
                $file.Dispose()
            }
        }
    }

    function Save-Program([string]$Path) {
        $bytes = Get-Program
        $sum = [BitConverter]::ToString([Security.Cryptography.SHA256]::Create().ComputeHash($bytes)) -replace '-'
        if ($sum -ne $program.Sha256) {
            throw 'the program is not the one that this bootstrap-salt.ps1 was made for, so nothing was installed'
        }
        [IO.File]::WriteAllBytes($Path, $bytes)
    }

    # By the rules of CommandLineToArgvW: a backslash is special only before a quote.
    # PowerShell 5.1 would drop quotes and empty words if it made the command line itself.
    function ConvertTo-CommandLine([string[]]$Words) {
        @(foreach ($word in $Words) { '"' + ($word -replace '(\\*)"', '$1$1\"' -replace '(\\+)\z', '$1$1') + '"' }) -join ' '
    }

    function Start-Program([string]$Path, [string[]]$Words) {
        $start = [Diagnostics.ProcessStartInfo]::new($Path, (ConvertTo-CommandLine $Words))
        $start.UseShellExecute = $false
        $start.WorkingDirectory = $ExecutionContext.SessionState.Path.CurrentFileSystemLocation.ProviderPath
        # A remote session and the ISE have no console that the program could write to.
        if ($Host.Name -ne 'ConsoleHost') {
            $start.RedirectStandardOutput = $start.RedirectStandardError = $start.CreateNoWindow = $true
            $start.StandardOutputEncoding = $start.StandardErrorEncoding = [Text.Encoding]::UTF8
        }
        [Diagnostics.Process]::Start($start)
    }

    function Write-Diagnostic([string]$Text) {
        if ($Host.Name -eq 'ConsoleHost') { [Console]::Error.WriteLine($Text) } else { Write-Host $Text }
    }

    function Wait-Program([Diagnostics.Process]$Process) {
        if ($Process.StartInfo.RedirectStandardOutput) {
            $errors = $Process.StandardError.ReadToEndAsync()
            while ($null -ne ($line = $Process.StandardOutput.ReadLine())) { $line }
            if ($errors.Result) { Write-Diagnostic $errors.Result.TrimEnd() }
        }
        $Process.WaitForExit()
    }

    # A virus scanner may hold the program for a moment. Failing here must not change the exit status.
    function Remove-PrivateFolder([string]$Path) {
        foreach ($attempt in 1..10) {
            try { return [IO.Directory]::Delete($Path, $true) } catch { Start-Sleep -Milliseconds 300 }
        }
        Write-Diagnostic "warning: could not remove $Path"
    }

    @GET_PROGRAM@

    $call = Read-CommandLine @(foreach ($argument in $args) { ConvertTo-Word $argument })
    if ($call.Parameters['Help']) { $usage; exit 0 }
    if ($call.Parameters['ScriptVersion']) { '@VERSION@'; exit 0 }
    $isInstall = $call.Words.Count -eq 0 -or $program.Commands -cnotcontains $call.Words[0]
    $words = $call.Words + @(ConvertTo-Option $call.Parameters ($call.HasType -or $defaults.HasType))

    $folder = New-PrivateFolder
    try {
        if ($isInstall) {
            $copies = [IO.Path]::Combine($folder, 'tmp')
            if (-not ($defaults.HasConfigDir -or $words -cmatch '^--config-dir(=|$)')) { Copy-Upload $copies }
            if ([IO.Directory]::Exists($copies)) { $words = @("--config-dir=$copies", '--force', '--keep-files') + $words }
            if ($call.Parameters['Version']) { $defaults.Words = @($defaults.NotVersion | ForEach-Object { $defaults.Words[$_] }) }
            $words = $defaults.Words + $words
        } elseif ($defaults.ForCommands.ContainsKey($words[0])) {
            $words = @($words[0]) + $defaults.ForCommands[$words[0]] + @($words | Select-Object -Skip 1)
        }
        $file = [IO.Path]::Combine($folder, 'minion-bootstrap.exe')
        Save-Program $file
        $process = Start-Program $file $words
        Wait-Program $process
        exit $process.ExitCode
    } finally {
        Remove-PrivateFolder $folder
    }
} catch {
    Write-Diagnostic "error: $($_.Exception.Message)"
    if ($_.Exception -is [ArgumentException]) { exit 2 }
    exit 1
}
