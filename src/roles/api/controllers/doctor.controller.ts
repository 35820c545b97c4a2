import { Controller } from '@nestjs/common';
import type { DoctorReport } from '../../../contract/index.js';
import { DoctorService } from '../../../services/doctor/doctor.service.js';
import { type Call, Checked, Serves } from '../http/serves.js';

@Controller()
export class DoctorController {
  constructor(private readonly doctor: DoctorService) {}

  @Serves('doctor')
  examine(@Checked() { caller }: Call<'doctor'>): Promise<DoctorReport> {
    return this.doctor.examine(caller);
  }
}
