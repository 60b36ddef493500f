# Put before the launcher, this replaces its functions that need Windows. An alias wins over a function.

function Get-StandInSid { 'S-1-5-21-1000' }
Set-Alias Get-CallerSid Get-StandInSid

# The launcher writes over the empty program, which keeps its mode.
function New-StandInFolder {
    $folder = [IO.Directory]::CreateDirectory([IO.Path]::Combine($env:SCRATCH, "private $([Guid]::NewGuid())")).FullName
    $program = [IO.Path]::Combine($folder, 'minion-bootstrap.exe')
    [IO.File]::WriteAllText($program, '')
    [IO.File]::SetUnixFileMode($program, 'UserRead, UserWrite, UserExecute')
    $folder
}
Set-Alias New-PrivateFolder New-StandInFolder

function Get-StandInAccess($Item) {
    if ($Item -is [IO.DirectoryInfo]) { return @{ Owner = $env:FOLDER_OWNER; Writers = @('S-1-5-11') } }
    @{ Owner = $env:FILE_OWNER; Writers = @('S-1-5-18', $env:FILE_WRITER) }
}
Set-Alias Get-Access Get-StandInAccess

function Get-StandInRoot { [IO.Path]::Combine($env:HOME, 'salt') }
Set-Alias Get-SaltRoot Get-StandInRoot

function Skip-Sleep {}
Set-Alias Start-Sleep Skip-Sleep
