# Stands in for a third party's include. Salt's script sets this variable, but here files are always overwritten.
Var switch_overwrite

!macro MoveFolder SOURCE TARGET PATTERN
  CreateDirectory "${TARGET}"
  ClearErrors
  CopyFiles /SILENT "${SOURCE}\${PATTERN}" "${TARGET}"
  IfErrors +2
  RMDir /r "${SOURCE}"
!macroend
